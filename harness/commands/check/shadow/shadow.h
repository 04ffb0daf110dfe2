/* Shadow memory, which checks that conflicting accesses are ordered by happens-before.
 *
 * A thread is a number and an address is (region, offset), so it does not matter where each rank
 * maps the memory. Report events one at a time, in an order in which they could have happened. */
#ifndef HARNESS_COMMANDS_CHECK_SHADOW_SHADOW_H
#define HARNESS_COMMANDS_CHECK_SHADOW_SHADOW_H

#include "commands/check/shadow/access.h"

typedef struct qc_shadow qc_shadow;

/* Receives each error found. One access may cause several: one for each range of bytes and each
 * earlier access that it conflicts with. */
typedef void qc_finding_fn(void *context, const qc_finding *finding);

/* Creates shadow memory that may use up to `limit_bytes`. Returns NULL if that is too little even
 * to start. */
qc_shadow *qc_shadow_create(int threads, size_t limit_bytes, qc_finding_fn *report, void *context);
void qc_shadow_destroy(qc_shadow *shadow);

/* Returns whether the memory limit was reached, after which no access is checked. */
bool qc_shadow_exhausted(const qc_shadow *shadow);
size_t qc_shadow_peak_bytes(const qc_shadow *shadow);

/* Adds a region. Regions are numbered from 0 in the order in which they are added. */
void qc_shadow_add_region(qc_shadow *shadow, size_t bytes);

/* Checks and records a read or a write. Returns false if the access is out of bounds, or could not
 * be checked because the memory limit was reached. */
bool qc_shadow_access(qc_shadow *shadow, qc_bytes bytes, const qc_access *access);

/* Records a fence, after which a thread's releases also order its earlier streaming stores. */
void qc_shadow_fence(qc_shadow *shadow, int thread);

/* Record a release store and an acquire load. `flag` is any number that identifies the flag. An
 * acquire sees the flag's last store, and makes a happens-before edge if that was a release. */
void qc_shadow_release(qc_shadow *shadow, int thread, uint64_t flag);
void qc_shadow_acquire(qc_shadow *shadow, int thread, uint64_t flag);

/* Record a relaxed store and a relaxed load, which make no edge but help to explain a race. */
void qc_shadow_store_relaxed(qc_shadow *shadow, int thread, uint64_t flag, qc_site site);
void qc_shadow_load_relaxed(qc_shadow *shadow, int thread, uint64_t flag, qc_site site);

/* Records a barrier: what any of the threads did before it happens before what any does after. */
void qc_shadow_barrier(qc_shadow *shadow, const int *threads, int count);

#endif
