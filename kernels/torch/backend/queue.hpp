/* Runs a process group's calls one at a time, in the order in which they were made.
 *
 * The thread that is running a call is said to have the turn. A thread that waits for a call runs
 * the call itself if the turn is free, which saves two thread switches. One background thread, the
 * runner, runs the calls that nobody is waiting for. Other background threads, the completers,
 * complete the calls' futures, since a future's callbacks may block. */
#pragma once

#include <sched.h>
#include <unistd.h>

#include <condition_variable>
#include <deque>
#include <thread>

#include <ATen/Parallel.h>
#include <ATen/ThreadLocalState.h>
#include <torch/csrc/distributed/c10d/Work.hpp>
#include <torch/csrc/distributed/c10d/exception.h>

#include "python.hpp"

namespace qcoll {

using Tensors = std::vector<at::Tensor>;
using Clock = std::chrono::steady_clock;
class Queue;

struct NoThread : GroupError {
    NoThread() : GroupError("qcoll cannot start a thread: the process lacks memory or threads") {
    }
};

/* A queued call, which torch sees as a Work to wait on. The queue's mutex guards its state. */
class Call final : public c10d::Work {
  public:
    Call(std::shared_ptr<Queue> queue, c10d::OpType type, Tensors outputs,
         std::function<void()> task)
        : Work(-1, type), queue_(std::move(queue)), outputs_(std::move(outputs)),
          task_(std::move(task)) {
        if (at::hasCallbacks()) profiler_ = std::make_unique<at::ThreadLocalState>();
    }

    bool isCompleted() override {
        return stage_ == DONE;
    }
    bool isSuccess() const override {
        return !exception();
    }
    std::exception_ptr exception() const override {
        return stage_ >= RAN ? error_ : nullptr;
    }
    /* Never waits, since torch holds the GIL here and a future's callback may need it. */
    Tensors result() override {
        TORCH_CHECK(stage_ >= RAN, "call wait() before result()");
        if (error_) std::rethrow_exception(error_);
        return outputs_;
    }
    bool wait(std::chrono::milliseconds timeout) override;
    c10::intrusive_ptr<c10::ivalue::Future> getFuture() override;
    c10::intrusive_ptr<c10::ivalue::Future> getFutureResult() override {
        const auto outcome = [](c10::ivalue::Future &done) -> c10::IValue {
            return int(done.hasError() ? c10d::WorkResult::COMM_ERROR : c10d::WorkResult::SUCCESS);
        };
        return getFuture()->then(outcome, c10::IntType::get());
    }

  private:
    friend Queue;

    /* A call with a future is COMPLETING while that future is completed and its callbacks run. */
    enum Stage { PENDING, RAN, COMPLETING, DONE };

    void run() noexcept {
        std::optional<at::ThreadLocalStateGuard> profiled;
        try {
            if (profiler_) profiled.emplace(*profiler_);
            task_();
        } catch (...) {
            error_ = std::current_exception();
        }
    }

    void complete_future() {
        std::optional<at::ThreadLocalStateGuard> profiled;
        if (profiler_) profiled.emplace(*profiler_);
        error_ ? future_->setError(error_) : future_->markCompleted(outputs_);
    }

    const std::shared_ptr<Queue> queue_;
    const Tensors outputs_;
    /* The task keeps its tensors until the Call is destroyed. Freeing them earlier, while the call
     * has the turn, could hold up the queue, since freeing a tensor may wait for the GIL. */
    const std::function<void()> task_;
    std::unique_ptr<at::ThreadLocalState> profiler_;
    std::atomic<Stage> stage_ = PENDING;
    std::exception_ptr error_;
    c10::intrusive_ptr<c10::ivalue::Future> future_;
};

class Queue : public std::enable_shared_from_this<Queue> {
  public:
    using CallPointer = c10::intrusive_ptr<Call>;

    CallPointer submit(c10d::OpType type, Tensors outputs, std::function<void()> task) {
        refuse_nesting();
        refuse_inherited();
        auto call = c10::make_intrusive<Call>(shared_from_this(), type, std::move(outputs),
                                              std::move(task));
        const Lock lock(mutex_);
        if (is_closed_) throw shut_down();
        if (!has_runner_ && !start_thread(&Queue::run_calls)) throw NoThread();
        has_runner_ = true;
        pending_.push_back(call);
        if (!has_turn_) for_runner_.notify_one();
        return call;
    }

    /* Runs a task after all earlier ones, and returns when it is done. */
    template <class Task> void run(Task &&task) {
        refuse_nesting();
        Lock lock(mutex_);
        if (has_turn_ || !pending_.empty() || is_closed_) {
            lock.unlock();
            submit(c10d::OpType::UNKNOWN, {}, std::forward<Task>(task))->wait(kNoTimeout);
            return;
        }
        std::exception_ptr error;
        with_turn(lock, [&] {
            try {
                task();
            } catch (...) {
                error = std::current_exception();
            }
        });
        pass_turn();
        lock.unlock();
        throw_interruption();
        if (error) throw_to_caller(error);
    }

    /* Runs Python's signal handlers, and returns whether one has raised an exception. A task calls
     * this while it waits, and must fail on true. throw_interruption() later rethrows the exception
     * on the same thread. */
    bool is_interrupted() noexcept {
        const Queue *outer = std::exchange(interrupted_queue, this);
        try {
            if (!interruption) run_signal_handlers();
        } catch (...) {
            interruption = std::current_exception();
        }
        interrupted_queue = outer;
        return bool(interruption);
    }

    bool is_in_signal_handler() const {
        return interrupted_queue == this;
    }

    /* Returns true in the child of a fork(), which must not use its parent's threads or sockets. */
    bool is_inherited() const {
        return process_ != getpid();
    }

    void refuse_inherited() const {
        TORCH_CHECK(!is_inherited(), "a process group does not survive fork()");
    }

    /* Waits for the queued calls, and for their futures' callbacks, which may queue more calls. If
     * called from a callback, waits only for the calls. Returns false if the deadline passes
     * first. */
    bool drain(Clock::time_point deadline) {
        Lock lock(mutex_);
        while (has_turn_ || !pending_.empty() || (open_futures_ && !is_in_callback))
            if (!sleep(lock, deadline)) return false;
        return true;
    }

    /* Records that this thread is shutting Python down. */
    void note_exit() {
        exiting_thread_ = std::this_thread::get_id();
    }

    /* Fails the calls that have not started, and all later ones. */
    void close() {
        Lock lock(mutex_);
        is_closed_ = true;
        const std::deque<CallPointer> dropped = std::exchange(pending_, {});
        for (const CallPointer &call : dropped) {
            call->error_ = std::make_exception_ptr(shut_down());
            finish(lock, call);
        }
        for_runner_.notify_all();
        for_completers_.notify_all();
        lock.unlock();
    }

    /* Joins the queue's threads after close(), and returns whether none is left. A thread cannot
     * join itself, so if a callback calls this, the callback's thread is left for a later
     * join_threads(). */
    bool join_threads() {
        for (Lock lock(mutex_);; lock.lock()) {
            const auto other = std::find_if(threads_.begin(), threads_.end(), [](auto &each) {
                return each.get_id() != std::this_thread::get_id();
            });
            if (other == threads_.end()) return threads_.empty();
            std::thread thread = std::move(*other);
            threads_.erase(other);
            lock.unlock();
            thread.join();
        }
    }

  private:
    friend Call;
    using Lock = std::unique_lock<std::mutex>;

    /* ---- Waiting ---- */

    void refuse_nesting() const {
        TORCH_CHECK(!is_in_signal_handler(), "a signal handler cannot use a qcoll process group "
                                             "while it interrupts a call of it");
    }

    static void throw_interruption() {
        if (interruption) std::rethrow_exception(std::exchange(interruption, nullptr));
    }

    /* Throws a call's error. Once Python is shutting down, a daemon thread sleeps forever here
     * instead: torch's bindings would take the GIL to handle the exception, and that aborts the
     * process. */
    [[noreturn]] void throw_to_caller(const std::exception_ptr &error) const {
        const std::thread::id exiting = exiting_thread_;
        while (exiting != std::thread::id() && exiting != std::this_thread::get_id() &&
               !is_in_callback)
            pause();
        std::rethrow_exception(error);
    }

    /* Sleeps until the queue's state changes or it is time to check for signals. Returns false once
     * the deadline has passed. */
    bool sleep(Lock &lock, Clock::time_point deadline) {
        const Clock::time_point poll_at = Clock::now() + poll_interval;
        if (for_waiters_.wait_until(lock, std::min(poll_at, deadline)) ==
            std::cv_status::no_timeout)
            return true;
        lock.unlock();
        if (is_interrupted()) throw_interruption();
        lock.lock();
        return poll_at < deadline;
    }

    void wait_for(Call &call, std::chrono::milliseconds timeout) {
        refuse_nesting();
        const bool has_limit = timeout != kNoTimeout;
        const auto deadline = has_limit ? Clock::now() + timeout : Clock::time_point::max();
        for (Lock lock(mutex_); call.stage_ != Call::DONE;) {
            if (!has_limit && call.stage_ == Call::PENDING && !has_turn_) {
                run_oldest(lock, &call);
                throw_interruption();
            } else if (!has_limit && call.stage_ == Call::RAN) {
                complete(lock, std::find_if(ran_.begin(), ran_.end(),
                                            [&](auto &each) { return each.get() == &call; }));
            } else if (call.stage_ == Call::COMPLETING && is_in_callback) {
                /* This thread is in a callback, so wait only for the future's value. Waiting for
                 * DONE could deadlock, since DONE needs all of that future's callbacks to return,
                 * and this callback may be one of them or block one of them. */
                lock.unlock();
                return call.future_->wait();
            } else if (!sleep(lock, deadline)) {
                C10_THROW_ERROR(
                    DistBackendError,
                    c10::str("qcoll's call timed out: not done after ", timeout.count(), " ms"));
            }
        }
    }

    /* ---- Running ---- */

    template <class Task> void with_turn(Lock &lock, Task &&task) {
        has_turn_ = true;
        lock.unlock();
        task();
        lock.lock();
        has_turn_ = false;
    }

    void pass_turn() {
        if (!pending_.empty()) for_runner_.notify_one();
        for_waiters_.notify_all();
    }

    /* Runs the oldest pending call. `awaits` is the call that this thread is waiting for, or null.
     * If the oldest call is `awaits`, its future is left for this thread to complete, and no
     * completer is woken. */
    void run_oldest(Lock &lock, const Call *awaits) {
        CallPointer call = std::move(pending_.front());
        pending_.pop_front();
        with_turn(lock, [&] { call->run(); });
        pass_turn();
        finish(lock, call, call.get() == awaits && !interruption);
        if (call.get() != awaits) release(lock, call);
    }

    /* Drops a call with the mutex unlocked, since freeing it may need the GIL, whose holder may be
     * waiting for the mutex. */
    static void release(Lock &lock, CallPointer &call) {
        lock.unlock();
        call.reset();
        lock.lock();
    }

    /* Marks a call as having run, and hands its future to a completer unless `is_awaited`. Running
     * the future's callbacks here could deadlock, since a callback may wait for a later call. If no
     * completer can be started, the call fails with NoThread. */
    void finish(Lock &lock, const CallPointer &call, bool is_awaited = false) {
        const bool lacks_thread = call->future_ && !is_awaited && !call_completer();
        if (lacks_thread) call->error_ = std::make_exception_ptr(NoThread());
        call->stage_ = call->future_ ? Call::RAN : Call::DONE;
        if (call->future_) {
            ran_.push_back(call);
            open_futures_++;
        }
        for_waiters_.notify_all();
        if (lacks_thread) complete(lock, ran_.end() - 1);
    }

    /* Switches this thread's scheduling policy. The runner sleeps under SCHED_BATCH, so that waking
     * it does not preempt the submitting thread, which will usually run the call itself. The runner
     * runs calls under SCHED_OTHER, so that it wakes promptly from waits within a call. */
    static void set_policy(int from, int to) {
        const sched_param unused = {};
        if (sched_getscheduler(0) == from) sched_setscheduler(0, to, &unused);
    }

    void run_calls() {
        at::init_num_threads();
        const bool may_batch = sched_getscheduler(0) == SCHED_OTHER;
        const auto has_work = [&] { return !has_turn_ && !pending_.empty(); };
        for (;;) {
            if (may_batch) set_policy(SCHED_OTHER, SCHED_BATCH);
            Lock lock(mutex_);
            for_runner_.wait(lock, [&] { return is_closed_ || has_work(); });
            if (is_closed_) return;
            /* Unlock while changing the policy, since the change may deschedule this thread. */
            lock.unlock();
            if (may_batch) set_policy(SCHED_BATCH, SCHED_OTHER);
            for (lock.lock(); has_work();)
                run_oldest(lock, nullptr);
        }
    }

    /* ---- Completing futures ---- */

    void complete(Lock &lock, const std::deque<CallPointer>::iterator &place) {
        CallPointer call = std::move(*place);
        ran_.erase(place);
        call->stage_ = Call::COMPLETING;
        lock.unlock();
        const bool outer = std::exchange(is_in_callback, true);
        call->complete_future();
        is_in_callback = outer;
        lock.lock();
        call->stage_ = Call::DONE;
        open_futures_--;
        for_waiters_.notify_all();
        release(lock, call);
    }

    /* Wakes a free completer or starts a new one, and returns false if it cannot. A completer that
     * is in a callback is not free, since the callback may be waiting for a later future. */
    bool call_completer() {
        if (free_completers_)
            for_completers_.notify_one();
        else
            free_completers_ += start_thread(&Queue::complete_futures);
        return free_completers_;
    }

    void complete_futures() {
        at::init_num_threads();
        Lock lock(mutex_);
        while (for_completers_.wait(lock, [&] { return is_closed_ || !ran_.empty(); }),
               !ran_.empty()) {
            free_completers_--;
            if (ran_.size() > 1) call_completer();
            complete(lock, ran_.begin());
            free_completers_++;
        }
        free_completers_--;
    }

    bool start_thread(void (Queue::*body)()) {
        try {
            threads_.emplace_back(body, shared_from_this());
        } catch (const std::exception &) {
            return false;
        }
        pthread_setname_np(threads_.back().native_handle(), "qcoll");
        return true;
    }

    c10::intrusive_ptr<c10::ivalue::Future> future_of(Call &call) {
        const Lock lock(mutex_);
        if (call.future_) return call.future_;
        call.future_ = c10::make_intrusive<c10::ivalue::Future>(c10::ListType::ofTensors());
        /* This is safe under the lock, since the new future has no callbacks yet. */
        if (call.stage_ == Call::DONE) call.complete_future();
        return call.future_;
    }

    const pid_t process_ = getpid();
    std::atomic<std::thread::id> exiting_thread_;
    std::mutex mutex_;
    std::condition_variable for_runner_, for_completers_, for_waiters_;
    std::deque<CallPointer> pending_, ran_;
    std::vector<std::thread> threads_;
    bool has_turn_ = false; /* some thread is running a call */
    bool has_runner_ = false, is_closed_ = false;
    int free_completers_ = 0;
    int open_futures_ = 0; /* counts the calls that have run but whose futures are not complete */

    static inline thread_local const Queue *interrupted_queue;
    static inline thread_local std::exception_ptr interruption;
    static inline thread_local bool is_in_callback;
};

inline bool Call::wait(std::chrono::milliseconds timeout) {
    if (stage_ != DONE) queue_->wait_for(*this, timeout);
    if (error_) queue_->throw_to_caller(error_);
    synchronize();
    return true;
}

inline c10::intrusive_ptr<c10::ivalue::Future> Call::getFuture() {
    return queue_->future_of(*this);
}

} // namespace qcoll
