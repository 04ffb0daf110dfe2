/* The clock, and waiting for a word to change, within a process or between processes. */
#ifndef QC_PLATFORM_WAIT_H
#define QC_PLATFORM_WAIT_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define QC_MILLISECOND_NS INT64_C(1000000)
#define QC_FOREVER_NS INT64_C(-1)

int64_t qc_now_ns(void);
void qc_pause_ns(int64_t duration_ns);

/* How often a waiting thread looks for reasons to give up. */
#define QC_POLL_NS (50 * QC_MILLISECOND_NS)

/* A timeout that does not run while the process is stopped, as by Ctrl-Z, a debugger or a frozen
 * container. Ask it every QC_POLL_NS: a much longer gap is taken for such a stop. */
typedef struct qc_timeout {
    int64_t left_ns;
    int64_t asked_ns;
} qc_timeout;

qc_timeout qc_timeout_start(int64_t duration_ns);

/* Not above 0 once it has run out. */
int64_t qc_timeout_left_ns(qc_timeout *timeout);

static inline int64_t qc_shorter_ns(int64_t a, int64_t b) {
    return a < b ? a : b;
}

/* Neither of these orders memory: load the word with acquire afterwards. */

/* True once the word differs from `seen`; false after about spin_ns. */
bool qc_spin_while(const _Atomic uint32_t *word, uint32_t seen, int64_t spin_ns);

/* May return early. `sleepers` counts those whom the word's writer has to wake. */
void qc_sleep_while(const _Atomic uint32_t *word, uint32_t seen, _Atomic uint32_t *sleepers,
                    int64_t timeout_ns);

void qc_wake_all(const _Atomic uint32_t *word);

/* Call after storing to the word. Both sides modify `sleepers`, so one of them comes first: either
 * this sees the sleeper, or the sleeper sees the store. A plain load could miss both. */
static inline bool qc_has_sleepers(_Atomic uint32_t *sleepers) {
    return atomic_fetch_add_explicit(sleepers, 0, memory_order_release);
}

static inline void qc_wake_sleepers(const _Atomic uint32_t *word, _Atomic uint32_t *sleepers) {
    if (qc_has_sleepers(sleepers)) qc_wake_all(word);
}

#endif
