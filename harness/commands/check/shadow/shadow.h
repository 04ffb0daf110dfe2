/* Shadow memory that judges accesses by happens-before.
 *
 * Threads are numbers and addresses are (region, offset), so it does not matter who maps what
 * where. Events are given one at a time, in an order in which they could have happened. */
#ifndef HARNESS_COMMANDS_CHECK_SHADOW_SHADOW_H
#define HARNESS_COMMANDS_CHECK_SHADOW_SHADOW_H

#include "commands/check/shadow/access.h"

typedef struct qc_shadow qc_shadow;

/* Called once per range of bytes and earlier access; findings.h merges them. */
typedef void qc_finding_fn(void *context, const qc_finding *finding);

/* NULL if the threads' clocks alone pass the limit. */
qc_shadow *qc_shadow_create(int threads, size_t limit_bytes, qc_finding_fn *report, void *context);
void qc_shadow_destroy(qc_shadow *shadow);

/* True once the limit has been reached. Nothing is checked from then on, so no verdict holds. */
bool qc_shadow_exhausted(const qc_shadow *shadow);
size_t qc_shadow_peak_bytes(const qc_shadow *shadow);

/* Regions are numbered from 0 in the order in which they are added. */
void qc_shadow_add_region(qc_shadow *shadow, size_t bytes);

/* A read or a write. False if it is out of bounds or could not be checked. */
bool qc_shadow_access(qc_shadow *shadow, qc_bytes bytes, const qc_access *access);

/* Makes the thread's streaming stores so far count for its later releases and barriers. */
void qc_shadow_fence(qc_shadow *shadow, int thread);

/* A flag is any number. An acquire observes the last store to it, and makes an edge if that was a
 * release. */
void qc_shadow_release(qc_shadow *shadow, int thread, uint64_t flag);
void qc_shadow_acquire(qc_shadow *shadow, int thread, uint64_t flag);

/* These make no edge. They are noted to explain a race. */
void qc_shadow_store_relaxed(qc_shadow *shadow, int thread, uint64_t flag, qc_site site);
void qc_shadow_load_relaxed(qc_shadow *shadow, int thread, uint64_t flag, qc_site site);

/* What any of these threads did before it happens before what any does after it. */
void qc_shadow_barrier(qc_shadow *shadow, const int *threads, int count);

#endif
