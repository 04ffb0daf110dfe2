/* What `auto` means without a profile. */
#ifndef QC_TUNING_RULE_H
#define QC_TUNING_RULE_H

#include "platform/cpu.h"
#include "tuning/tuning.h"

enum {
    QC_AUTO_CHUNK_UNIT = 256, /* elements: whole passes of every kernel's main loop */
    /* Elements: a shorter chunk loses most of what a hand-over gains. */
    QC_LEAST_HANDED_OVER = 4096,
    /* Open MPI sends up to 64 KiB over TCP at once. A longer packet first waits for a round trip,
     * behind all that is queued, and the link runs dry. */
    QC_EAGER_BYTES = 62 << 10,
};

/* What so many threads can count on, given the L3 of all the caches that they run on. */
qc_caches qc_usable_caches(qc_caches all, int threads);

/* `touched_bytes` is the input and output of a whole call, on all ranks of the host. */
qc_store qc_auto_store(const qc_caches *caches, size_t touched_bytes);

/* The hints for a kernel that writes the output, with a store that is not `auto`. */
unsigned qc_output_hints(const qc_caches *caches, qc_store store, size_t touched_bytes);

/* One-shot or two-shot, for where a hand-over cannot run. */
qc_algorithm qc_auto_shots(const qc_caches *caches, const qc_job *job, size_t elements,
                           qc_type output_type, bool spans_hosts);

/* Where it can: a hand-over, or that choice. The op may lack either. */
qc_algorithm qc_auto_algorithm(const qc_caches *caches, const qc_job *job, size_t elements,
                               qc_type output_type, qc_algorithm shots);

int qc_auto_workers(const qc_job *job, size_t elements);

/* The most that one message should hold. */
size_t qc_auto_message_bytes(const qc_caches *caches);

/* The longest chunk of a hand-over, for a worker with `share` elements of each slice. `fitting` is
 * the chunk that fills half of such a message, as a step may send both parts and results. */
size_t qc_auto_handed_over(size_t share, size_t fitting);

/* The same for sums per host, where the link is the limit. */
size_t qc_auto_per_host_chunk(size_t share, int ranks);

/* Whether a hand-over of plain floats fetches this rank's own input ahead. */
bool qc_auto_prefetches_input(const qc_caches *caches);

/* The chunk, a multiple of `unit` and at most `limit`, that loads the workers most evenly. */
size_t qc_balanced_chunk(size_t elements, int workers, size_t unit, size_t limit);

#endif
