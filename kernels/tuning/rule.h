/* The built-in rules by which `auto` tunes a call when no profile covers it. */
#ifndef QC_TUNING_RULE_H
#define QC_TUNING_RULE_H

#include "tuning/machines.h"

/* `auto` rounds chunks to a multiple of this, so that no kernel's main loop leaves a remainder. */
enum { QC_AUTO_CHUNK_UNIT = 256 };

/* What `auto` needs to know of a communicator. It is the same on every rank. */
typedef struct qc_setting {
    const qc_machine *machine;
    qc_caches caches; /* the size of one L2 cache and of one L3 cache */
    size_t slot_bytes;
    bool has_buffer; /* ranks have a qc_comm_buffer(), where peers can read an input directly */
    bool spans_hosts;
    bool fills_slots; /* packets between hosts are costly, so each should fill a slot */
} qc_setting;

/* Returns the cache sizes that `threads` threads can count on. `all.l3_bytes` is the total size of
 * the L3 caches that they use. */
qc_caches qc_usable_caches(qc_caches all, int threads);

/* Returns QC_STORE_STREAM (bypass the cache) if the caches cannot hold `touched_bytes`, or else
 * QC_STORE_CACHED. `touched_bytes` is the size of a call's input and output on all ranks of the
 * host. */
qc_store qc_auto_store(const qc_caches *caches, size_t touched_bytes);

/* Returns the QC_HINT_ bits that tell a kernel whether to prefetch, and whether its stores to the
 * output bypass the cache. `store` must not be QC_STORE_AUTO. */
unsigned qc_output_hints(const qc_caches *caches, qc_store store, size_t touched_bytes);

/* Returns `hints` with this CPU's prefetch distance for main memory added, if `job` is a copy, cast
 * or sum whose hints ask for both prefetching and streaming stores. Hints that already give a
 * distance are returned unchanged, as are those of a sum of over 8 inputs. */
unsigned qc_kernel_hints(const qc_kernel_job *job, unsigned hints);

/* Returns the properties of a call, such as QC_SHORT, by which its algorithm is chosen. */
unsigned qc_facts_of(const qc_setting *setting, const qc_job *job, size_t elements,
                     qc_type output_type);

int qc_auto_workers(const qc_job *job, size_t elements);

/* Returns the most bytes that one message should hold. Unless `fills_slots` is set, the limit keeps
 * the messages in flight within L2. */
static inline size_t qc_auto_message_bytes(const qc_setting *setting) {
    return setting->fills_slots ? setting->slot_bytes : setting->caches.l2_bytes / 16;
}

/* Returns the chunk length that divides `elements` most evenly among the workers. It is a multiple
 * of `unit`, and at most the larger of `limit` and `unit`. */
size_t qc_balanced_chunk(size_t elements, int workers, size_t unit, size_t limit);

#endif
