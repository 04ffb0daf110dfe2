#include "platform/wait.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { SECOND_NS = 1000000000, SPINS_PER_CLOCK_READ = 32 };

int64_t qc_now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * SECOND_NS + now.tv_nsec;
}

static struct timespec to_timespec(int64_t duration_ns) {
    return (struct timespec){duration_ns / SECOND_NS, duration_ns % SECOND_NS};
}

void qc_pause_ns(int64_t duration_ns) {
    const struct timespec duration = to_timespec(duration_ns);
    nanosleep(&duration, NULL);
}

qc_timeout qc_timeout_start(int64_t duration_ns) {
    return (qc_timeout){duration_ns, qc_now_ns()};
}

int64_t qc_timeout_left_ns(qc_timeout *timeout) {
    const int64_t now_ns = qc_now_ns();
    timeout->left_ns -= qc_shorter_ns(now_ns - timeout->asked_ns, 2 * QC_POLL_NS);
    timeout->asked_ns = now_ns;
    return timeout->left_ns;
}

static void relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb"); /* the `yield` instruction would not pause a Neoverse core */
#endif
}

bool qc_spin_while(const _Atomic uint32_t *word, uint32_t seen, int64_t spin_ns) {
    for (int64_t deadline_ns = 0;;) {
        for (int i = 0; i < SPINS_PER_CLOCK_READ; i++) {
            if (QC_LOAD(word) != seen) return true;
            relax();
        }
        const int64_t now_ns = qc_now_ns();
        if (!deadline_ns) deadline_ns = now_ns + spin_ns;
        if (now_ns >= deadline_ns) return false;
    }
}

void qc_sleep_while(const _Atomic uint32_t *word, uint32_t seen, _Atomic uint32_t *sleepers,
                    int64_t timeout_ns) {
    const struct timespec timeout = to_timespec(timeout_ns);
    atomic_fetch_add_explicit(sleepers, 1, memory_order_acquire);
    syscall(SYS_futex, word, FUTEX_WAIT, seen, timeout_ns < 0 ? NULL : &timeout, NULL, 0);
    atomic_fetch_sub_explicit(sleepers, 1, memory_order_relaxed);
}

void qc_wake_all(const _Atomic uint32_t *word) {
    syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}
