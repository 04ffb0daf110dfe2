/* The clock, and waiting for a word to change, within a process or between processes. */
#ifndef QC_PLATFORM_WAIT_H
#define QC_PLATFORM_WAIT_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define QC_MILLISECOND_NS INT64_C(1000000)
#define QC_FOREVER_NS INT64_C(-1)

/* These load and store an atomic without ordering any other access. */
#define QC_LOAD(atomic) atomic_load_explicit(atomic, memory_order_relaxed)
#define QC_STORE(atomic, value) atomic_store_explicit(atomic, value, memory_order_relaxed)

int64_t qc_now_ns(void);
void qc_pause_ns(int64_t duration_ns);

/* How often a waiting thread checks for a timeout, an interrupt or a dead peer. */
#define QC_POLL_NS (50 * QC_MILLISECOND_NS)

/* A timeout that pauses while the process is stopped, as by Ctrl-Z, a debugger or a frozen
 * container. Call qc_timeout_left_ns() at least every QC_POLL_NS, since a much longer gap counts as
 * such a stop. */
typedef struct qc_timeout {
    int64_t left_ns;
    int64_t asked_ns;
} qc_timeout;

qc_timeout qc_timeout_start(int64_t duration_ns);

/* Returns the time left, which is zero or negative once the timeout has expired. */
int64_t qc_timeout_left_ns(qc_timeout *timeout);

static inline int64_t qc_shorter_ns(int64_t a, int64_t b) {
    return a < b ? a : b;
}

/* qc_spin_while() and qc_sleep_while() do not order memory, so load the word with acquire
 * afterwards. */

/* Returns true as soon as the word differs from `seen`, or false after about spin_ns. */
bool qc_spin_while(const _Atomic uint32_t *word, uint32_t seen, int64_t spin_ns);

/* Sleeps until the word differs from `seen`, but may return early. Meanwhile the thread is counted
 * in `sleepers`, so that the word's writer knows to wake it. */
void qc_sleep_while(const _Atomic uint32_t *word, uint32_t seen, _Atomic uint32_t *sleepers,
                    int64_t timeout_ns);

void qc_wake_all(const _Atomic uint32_t *word);

/* Call this after a store to the word, to learn whether any thread must be woken. The check is a
 * read-modify-write, like the sleeper's increment of `sleepers`, so the two are ordered. Either the
 * writer sees the sleeper, or the sleeper sees the store. With a plain load, each could miss the
 * other. */
static inline bool qc_has_sleepers(_Atomic uint32_t *sleepers) {
    return atomic_fetch_add_explicit(sleepers, 0, memory_order_release);
}

static inline void qc_wake_sleepers(const _Atomic uint32_t *word, _Atomic uint32_t *sleepers) {
    if (qc_has_sleepers(sleepers)) qc_wake_all(word);
}

#endif
