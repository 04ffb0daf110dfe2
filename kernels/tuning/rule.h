/* What `auto` means without a profile. */
#ifndef QC_TUNING_RULE_H
#define QC_TUNING_RULE_H

#include "tuning/machines.h"

enum { QC_AUTO_CHUNK_UNIT = 256 }; /* elements that make whole passes of every kernel's main loop */

/* What `auto` needs to know of a communicator. It is the same on every rank. */
typedef struct qc_setting {
    const qc_machine *machine;
    qc_caches caches; /* one of each level */
    size_t slot_bytes;
    bool has_buffer; /* qc_comm_buffer(), in which peers can read an input without a copy */
    bool spans_hosts;
    bool fills_slots; /* each packet between hosts is dear, so there should be few */
} qc_setting;

/* The caches that so many threads can count on. `all` has the sum of the L3 caches they run on. */
qc_caches qc_usable_caches(qc_caches all, int threads);

/* Streams the output if the caches could not hold `touched_bytes`, which is the input and output of
 * a whole call on all ranks of the host. */
qc_store qc_auto_store(const qc_caches *caches, size_t touched_bytes);

/* The hints for a kernel that writes the output, with a store that is not `auto`. */
unsigned qc_output_hints(const qc_caches *caches, qc_store store, size_t touched_bytes);

/* What is true of a call, as the bits that the choices in tuning/machines.h ask for. */
unsigned qc_facts_of(const qc_setting *setting, const qc_job *job, size_t elements,
                     qc_type output_type);

int qc_auto_workers(const qc_job *job, size_t elements);

/* The most that one message should hold, so that those in flight stay in L2. */
static inline size_t qc_auto_message_bytes(const qc_setting *setting) {
    return setting->fills_slots ? setting->slot_bytes : setting->caches.l2_bytes / 16;
}

/* The chunk, a multiple of `unit` and at most `limit`, that loads the workers most evenly. */
size_t qc_balanced_chunk(size_t elements, int workers, size_t unit, size_t limit);

#endif
