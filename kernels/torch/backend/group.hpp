/* One rank's state in a process group: its queue of calls, its handle on a libqcoll communicator,
 * its Gloo groups, and any earlier failure. */
#pragma once

#include "link.hpp"

namespace qcoll {

inline std::string reason_of(const std::exception &error) {
    const auto *of_torch = dynamic_cast<const c10::Error *>(&error);
    return of_torch ? of_torch->what_without_backtrace() : error.what();
}

class Group {
  public:
    const std::shared_ptr<Queue> queue = std::make_shared<Queue>();
    qc_handle *const handle; /* null if Gloo carries every call */
    const bool spans_hosts;

    /* `for_link` is the Gloo group, if any, that carries the handle's packets between hosts. */
    Group(Gloo gloo, Gloo for_link, qc_handle *given, std::chrono::milliseconds timeout)
        : handle(given ? qc_handle_retain(given) : nullptr), spans_hosts(for_link.group),
          gloo_(std::move(gloo)), for_link_(std::move(for_link)), timeout_(timeout) {
        if (handle) qc_handle_set_interrupt(handle, should_stop, this);
    }

    ~Group() {
        qc_handle_release(handle);
    }

    /* ---- Only for the thread that is running a call ---- */

    /* Runs a call's body. If the body throws, the process group is marked as broken and the other
     * ranks are told. Otherwise they would pair their call with this rank's next one. */
    template <class Body> void guard(Body &&body) {
        if (!failure_.empty()) throw GroupError(failure_);
        try {
            const PlainDispatch plain;
            Operands operands;
            body(operands);
            operands.write_back();
        } catch (const std::exception &error) {
            fail(reason_of(error));
            throw;
        }
    }

    /* Runs a libqcoll call, and throws if it fails. A `timeout` of 0 or less means the process
     * group's timeout. */
    void run(std::chrono::milliseconds timeout, const qc_request &request) {
        const int64_t timeout_ms = (timeout.count() > 0 ? timeout : timeout_.load()).count();
        qc_handle_set_timeout(handle, uint32_t(std::min<int64_t>(timeout_ms, UINT32_MAX)));
        const bool joins = !qc_handle_has_joined(handle);
        if (const int status = qc_handle_run(handle, &request)) throw_failure(status, timeout_ms);
        if (joins) give_warnings();
    }

    /* Waits for a Gloo call, checking for signals every poll_interval. Work::wait() also throws
     * when it times out, so an exception is a real error only if it comes before the interval is
     * over. */
    void await(const Pending &work) {
        for (;;) {
            const Clock::time_point start = Clock::now();
            try {
                work->wait(poll_interval);
                return;
            } catch (const std::exception &error) {
                if (Clock::now() - start < poll_interval)
                    throw is_aborted_ ? shut_down() : GroupError(reason_of(error));
            }
            if (queue->is_interrupted()) throw GroupError("the call was interrupted");
        }
    }

    /* ---- From any thread ---- */

    Gloo gloo() const {
        queue->refuse_inherited();
        const std::lock_guard lock(mutex_);
        if (!gloo_.group) throw shut_down();
        return gloo_;
    }

    std::chrono::milliseconds timeout() const {
        return timeout_;
    }

    void set_timeout(std::chrono::milliseconds timeout) {
        timeout_ = timeout;
        const std::lock_guard lock(mutex_);
        for (const Gloo *each : {&gloo_, &for_link_})
            if (each->group) each->group->setTimeout(timeout);
    }

    /* Makes the call in progress fail, and all later ones. */
    void abort() {
        is_aborted_ = true;
        queue->close();
        if (handle) qc_handle_close(handle);
        hang_up();
    }

    /* Ends the threads and drops the connections. Call it after the last call or after abort().
     * Returns whether all threads have ended, including Gloo's. */
    bool close() {
        queue->close();
        /* In a signal handler, free nothing: the interrupted call still uses the threads and
         * connections. */
        if (queue->is_in_signal_handler()) return false;
        const bool have_ended = queue->join_threads();
        if (handle) qc_handle_close(handle);
        std::unique_lock lock(mutex_);
        const Gloo dropped[] = {std::exchange(gloo_, {}), std::exchange(for_link_, {})};
        lock.unlock();
        return have_ended;
    }

    void give_warnings() const {
        const std::unique_ptr<char, void (*)(void *)> lines(
            handle ? qc_handle_take_warnings(handle) : nullptr, free);
        if (lines) warn(lines.get());
    }

  private:
    void hang_up() const {
        std::unique_lock lock(mutex_);
        const Gloo both[] = {gloo_, for_link_};
        lock.unlock();
        for (const Gloo &each : both)
            each.hang_up();
    }

    void fail(const std::string &reason) {
        queue->refuse_inherited();
        failure_ = "the process group is broken, since an earlier call failed: " + reason;
        if (handle) qc_handle_break(handle, reason.c_str());
        hang_up();
    }

    [[noreturn]] void throw_failure(int status, int64_t timeout_ms) const {
        if (is_aborted_) throw shut_down();
        std::string reason = lost_.empty() ? qc_handle_error() : lost_;
        if (status == QC_ERROR_TIMEOUT) reason += c10::str("; the timeout is ", timeout_ms, " ms");
        TORCH_CHECK_VALUE(status != QC_ERROR_PROFILE && status != QC_ERROR_ARGUMENT, reason);
        throw GroupError(reason);
    }

    /* Asks Gloo whether a rank has died. This is needed only until the first collective has created
     * the communicator; from then on libqcoll detects a lost rank itself. */
    bool has_lost_a_rank() noexcept {
        if (qc_handle_has_joined(handle) || Clock::now() < probe_at_) return false;
        probe_at_ = Clock::now() + probe_interval;
        int rank = 0;
        try {
            for (const Gloo own = gloo(); rank < own.group->getSize(); rank++)
                if (rank != own.group->getRank()) own.probe(rank);
            return false;
        } catch (const std::exception &) {
            lost_ = c10::str("the connection to rank ", rank, " ended before the first call");
            return true;
        }
    }

    static bool should_stop(void *context) {
        Group &self = *static_cast<Group *>(context);
        return self.queue->is_interrupted() || self.has_lost_a_rank();
    }

    mutable std::mutex mutex_; /* guards gloo_ and for_link_ */
    Gloo gloo_, for_link_;
    std::atomic<std::chrono::milliseconds> timeout_;
    std::atomic<bool> is_aborted_ = false;

    /* Only the thread that is running a call uses the fields below. */
    std::string failure_, lost_;
    Clock::time_point probe_at_;
};

/* The process groups that still have threads. They must be closed before Python ends: a thread that
 * asks for the GIL after that, for example to free a tensor, aborts the process. */
class OpenGroups {
  public:
    static void add(const std::shared_ptr<Group> &group) {
        const std::lock_guard lock(mutex());
        groups().push_back(group);
    }

    /* Waits for a process group's calls to finish, and closes it. If called from a signal handler
     * that has interrupted one of those calls, aborts the calls instead of waiting. */
    static void close(const std::shared_ptr<Group> &group) {
        if (group->queue->is_inherited()) return;
        if (group->queue->is_in_signal_handler())
            group->abort();
        else
            group->queue->drain(Clock::time_point::max());
        if (!group->close()) return;
        const std::lock_guard lock(mutex());
        std::erase(groups(), group);
    }

    static void close_all() noexcept {
        /* Give pending calls a moment to finish, since other ranks may be waiting for them. */
        const Clock::time_point deadline = Clock::now() + std::chrono::seconds(2);
        std::unique_lock lock(mutex());
        auto all = groups();
        lock.unlock();
        std::erase_if(all, [](const auto &group) { return group->queue->is_inherited(); });
        /* End the calls of all process groups before closing any, since a callback of one may be
         * waiting for a call of another. */
        for (const auto &group : all)
            group->queue->note_exit();
        for (const auto &group : all)
            if (!drains(*group, deadline)) group->abort();
        /* A Python daemon thread may still be inside an aborted call. Give it a second to notice,
         * and to complete the call's future. */
        const Clock::time_point noticed_by = Clock::now() + std::chrono::seconds(1);
        for (const auto &group : all) {
            drains(*group, noticed_by);
            group->close();
        }
    }

  private:
    /* Waits for a process group's calls, and returns whether they finished by the deadline. Ctrl-C
     * makes it return false instead of throwing. */
    static bool drains(const Group &group, Clock::time_point deadline) noexcept {
        try {
            return group.queue->drain(deadline);
        } catch (const std::exception &) {
            return false;
        }
    }

    /* The list is never destroyed, or a forked child would close its parent's groups at exit. */
    static std::vector<std::shared_ptr<Group>> &groups() {
        static auto &all = *new std::vector<std::shared_ptr<Group>>;
        return all;
    }

    static std::mutex &mutex() {
        static std::mutex own;
        return own;
    }
};

} // namespace qcoll
