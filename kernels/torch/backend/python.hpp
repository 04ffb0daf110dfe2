/* The little that the backend needs of Python while it runs. module.cpp defines it. */
#pragma once

#include <chrono>
#include <stdexcept>

namespace qcoll {

/* Becomes qcoll.GroupError. */
struct GroupError : std::runtime_error {
    using std::runtime_error::runtime_error;
};

inline GroupError shut_down() {
    return GroupError("the process group has been shut down");
}

/* How long a wait may last before it looks for Ctrl-C. */
constexpr std::chrono::milliseconds poll_interval{50};

/* Runs Python's signal handlers if this is the main thread, and throws what they raise. */
void run_signal_handlers();

/* Gives a RuntimeWarning for each line. */
void warn(const char *lines);

} // namespace qcoll
