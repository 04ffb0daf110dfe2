/* Declares the few services that the backend needs from Python. module.cpp defines them. */
#pragma once

#include <chrono>
#include <stdexcept>

namespace qcoll {

/* Python sees this exception as qcoll.GroupError. */
struct GroupError : std::runtime_error {
    using std::runtime_error::runtime_error;
};

inline GroupError shut_down() {
    return GroupError("the process group has been shut down");
}

/* A waiting thread checks for Ctrl-C this often. */
constexpr std::chrono::milliseconds poll_interval{50};

/* Runs Python's signal handlers if this is the main thread, and throws what they raise. */
void run_signal_handlers();

/* Gives a RuntimeWarning for each line. */
void warn(const char *lines);

} // namespace qcoll
