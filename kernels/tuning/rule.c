#include "tuning/rule.h"

#include "platform/sizes.h"
#include "simd/hand_over.h"

enum {
    /* The least work per worker: fewer elements take less time than waking the worker does. */
    MIN_WORKER_ELEMENTS = 16 << 10,
    /* Two rounds (sum a slice, then share the sums) make the ranks wait twice. That pays only if
     * one round would read at least this many elements from a rank's peers. */
    MIN_TWO_ROUND_ELEMENTS = 16 << 10,
};

qc_caches qc_usable_caches(qc_caches all, int threads) {
    /* Limit each thread's share of L3, since a huge L3 is shared by dozens of cores. In a virtual
     * machine with 300 MiB of L3, streaming stores were up to twice as fast once each thread's data
     * exceeded this limit. */
    const size_t most_per_thread = (size_t)32 << 20;
    all.l3_bytes = qc_min(all.l3_bytes, (size_t)threads * most_per_thread);
    return all;
}

qc_store qc_auto_store(const qc_caches *caches, size_t touched_bytes) {
    return touched_bytes > qc_max(caches->l3_bytes, 8 * caches->l2_bytes) ? QC_STORE_STREAM
                                                                          : QC_STORE_CACHED;
}

unsigned qc_output_hints(const qc_caches *caches, qc_store store, size_t touched_bytes) {
    return (store == QC_STORE_CACHED ? 0 : QC_HINT_STREAM) |
           (touched_bytes > caches->l2_bytes ? QC_HINT_PREFETCH : 0);
}

unsigned qc_kernel_hints(const qc_kernel_job *job, unsigned hints) {
    /* A sum of more inputs than this keeps its default prefetch distance. At the longer
     * memory_prefetch_bytes, its prefetched data would not fit in L1. */
    enum { MOST_INPUTS = 8 };
    const unsigned from_memory = QC_HINT_PREFETCH | QC_HINT_STREAM;
    if (job->op == QC_KERNEL_QUANTIZE || job->inputs > MOST_INPUTS ||
        (hints & from_memory) != from_memory || qc_hinted_prefetch(hints, SIZE_MAX) != SIZE_MAX)
        return hints;
    return hints | qc_blocking_hints((qc_blocking){qc_this_machine()->memory_prefetch_bytes, 0});
}

static bool is_cheaper_in_two_rounds(const qc_setting *setting, const qc_job *job, size_t elements,
                                     qc_type output_type) {
    /* Compare the bits read from each peer per element, multiplied by the number of ranks to keep
     * them whole. One round reads the peer's whole input. Two rounds read one slice of its input
     * and one slice of the sum. */
    const size_t sent_bits = qc_encodings[job->sent].element_bits;
    const size_t one_round_bits = (size_t)job->ranks * sent_bits;
    const size_t two_round_bits = sent_bits + qc_types[output_type].bits;
    if (setting->spans_hosts) return one_round_bits > two_round_bits;

    /* Prefer two rounds if the data fits in half of L2. Arithmetic then limits the speed, and two
     * rounds do less arithmetic. */
    const size_t l2_bytes = (size_t)job->workers * setting->caches.l2_bytes;
    return elements * two_round_bits / 8 <= l2_bytes / 2 || one_round_bits >= two_round_bits;
}

unsigned qc_facts_of(const qc_setting *setting, const qc_job *job, size_t elements,
                     qc_type output_type) {
    unsigned facts = job->ranks == 2 ? QC_TWO_RANKS : 0;
    if (elements * (size_t)(job->ranks - 1) < MIN_TWO_ROUND_ELEMENTS) facts |= QC_SHORT;
    facts |= !(facts & QC_SHORT) && is_cheaper_in_two_rounds(setting, job, elements, output_type)
                 ? QC_CHEAPER_IN_TWO_ROUNDS
                 : QC_CHEAPER_IN_ONE_ROUND;

    const qc_type sent = qc_encodings[job->sent].type;
    if (setting->has_buffer && sent == job->input_type) return facts;
    if (qc_is_code(job->input_type) && sent != QC_HIF8 && sent != QC_INT8R)
        facts |= QC_HAS_SIMPLE_CODES;
    if (job->input_type == output_type &&
        (sent == output_type || qc_has_merged_loop(job->sent, output_type)))
        facts |= QC_HAS_FAST_LOOP;
    return facts;
}

int qc_auto_workers(const qc_job *job, size_t elements) {
    return (int)qc_max(qc_min(elements / MIN_WORKER_ELEMENTS, (size_t)job->workers), 1);
}

size_t qc_balanced_chunk(size_t elements, int workers, size_t unit, size_t limit) {
    const size_t units = qc_max(qc_divide_up(elements, unit), 1);
    const size_t chunks =
        qc_round_up(qc_divide_up(units, qc_max(limit / unit, 1)), (size_t)workers);
    return qc_divide_up(units, chunks) * unit;
}
