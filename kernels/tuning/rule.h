/* What `auto` means without a profile. */
#ifndef QC_TUNING_RULE_H
#define QC_TUNING_RULE_H

#include "tuning/machines.h"

enum { QC_AUTO_CHUNK_UNIT = 256 }; /* a multiple of the step of every kernel's main loop */

/* What `auto` needs to know of a communicator. It is the same on every rank. */
typedef struct qc_setting {
    const qc_machine *machine;
    qc_caches caches; /* one of each level */
    size_t slot_bytes;
    bool has_buffer; /* ranks have a qc_comm_buffer(), where peers can read an input directly */
    bool spans_hosts;
    bool fills_slots; /* packets between hosts are costly, so each should fill a slot */
} qc_setting;

/* Returns the cache sizes that `threads` threads can count on. `all` has their total L3. */
qc_caches qc_usable_caches(qc_caches all, int threads);

/* Chooses streaming stores if the caches cannot hold `touched_bytes`, the input and output of a
 * whole call on all ranks of the host. */
qc_store qc_auto_store(const qc_caches *caches, size_t touched_bytes);

/* Returns the prefetch and store hints for writing the output. `store` must not be `auto`. */
unsigned qc_output_hints(const qc_caches *caches, qc_store store, size_t touched_bytes);

/* Adds this CPU's own prefetch distance to the hints of a whole kernel call that has none. */
unsigned qc_kernel_hints(const qc_kernel_job *job, unsigned hints);

/* Returns the properties of a call, such as QC_SHORT, by which its algorithm is chosen. */
unsigned qc_facts_of(const qc_setting *setting, const qc_job *job, size_t elements,
                     qc_type output_type);

int qc_auto_workers(const qc_job *job, size_t elements);

/* Returns the bytes that a message should hold at most, so that those in flight stay in L2. */
static inline size_t qc_auto_message_bytes(const qc_setting *setting) {
    return setting->fills_slots ? setting->slot_bytes : setting->caches.l2_bytes / 16;
}

/* Returns the chunk, a multiple of `unit` and at most `limit`, that loads workers most evenly. */
size_t qc_balanced_chunk(size_t elements, int workers, size_t unit, size_t limit);

#endif
