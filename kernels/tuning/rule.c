#include "tuning/rule.h"

#include "platform/sizes.h"
#include "simd/exchange.h"

enum {
    MIN_WORKER_ELEMENTS = 16 << 10,   /* less is done sooner than a worker is started and joined */
    MIN_TWO_SHOT_ELEMENTS = 16 << 10, /* of all peers; below it the second handshake costs more */
};

qc_caches qc_usable_caches(qc_caches all, int threads) {
    /* A server's L3 of hundreds of MiB is for dozens of cores. Beyond this much each, streaming was
     * up to twice as fast in a virtual machine with 300 MiB. */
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

static bool is_small(const qc_job *job, size_t elements) {
    return elements * (size_t)(job->ranks - 1) < MIN_TWO_SHOT_ELEMENTS;
}

qc_algorithm qc_auto_shots(const qc_caches *caches, const qc_job *job, size_t elements,
                           qc_type output_type, bool spans_hosts) {
    if (is_small(job, elements)) return QC_ALGORITHM_ONE_SHOT;
    /* Per element and peer, one-shot reads what is sent; two-shot a share of that and of the sum.
     */
    const size_t sent_bits = qc_encodings[job->sent].element_bits;
    const size_t one_shot_bits = (size_t)job->ranks * sent_bits;
    const size_t two_shot_bits = sent_bits + 8 * qc_float_bytes(output_type);
    if (spans_hosts)
        return one_shot_bits > two_shot_bits ? QC_ALGORITHM_TWO_SHOT : QC_ALGORITHM_ONE_SHOT;

    /* Two-shot does less arithmetic, which is the limit while the data is near the cores. */
    const bool is_near =
        elements * two_shot_bits / 8 <= (size_t)job->workers * caches->l2_bytes / 2;
    return is_near || one_shot_bits >= two_shot_bits ? QC_ALGORITHM_TWO_SHOT
                                                     : QC_ALGORITHM_ONE_SHOT;
}

/* It sums them in one round, with twice the arithmetic of two-shot. That is too much for two types,
 * and on a Xeon for long tensors in L2. Zen 4 gains even there, as its lines move slowly. */
static bool pair_hands_over_codes(const qc_caches *caches, qc_type sent, size_t elements,
                                  qc_algorithm shots) {
    if (sent == QC_HIF8 || sent == QC_INT8R) return false;
    return shots == QC_ALGORITHM_ONE_SHOT || elements <= 48 << 10 || caches->has_slow_lines;
}

qc_algorithm qc_auto_algorithm(const qc_caches *caches, const qc_job *job, size_t elements,
                               qc_type output_type, qc_algorithm shots) {
    const qc_type sent = qc_encodings[job->sent].type;
    if (job->op == QC_ALL_REDUCE && job->ranks == 2 && !qc_is_float(job->input_type))
        return pair_hands_over_codes(caches, sent, elements, shots) ? QC_ALGORITHM_HAND_OVER
                                                                    : shots;
    /* Elsewhere its gain takes a merged loop. */
    if (job->input_type != output_type || !QC_HAS_MERGED_LOOP(sent, output_type)) return shots;
    if (job->ranks == 2) return QC_ALGORITHM_HAND_OVER;
    if (sent == QC_INT8R) return shots; /* its loop is for two ranks */
    /* Among more, one-shot writes once what a hand-over writes for each peer. Small calls all stay
     * with it, as a change between the two costs a handshake. */
    const qc_op_info *op = &qc_ops[job->op];
    const bool has_one_reader = op->scatters || (op->sums && shots == QC_ALGORITHM_TWO_SHOT);
    return has_one_reader && !is_small(job, elements) ? QC_ALGORITHM_HAND_OVER : shots;
}

int qc_auto_workers(const qc_job *job, size_t elements) {
    return (int)qc_max(qc_min(elements / MIN_WORKER_ELEMENTS, (size_t)job->workers), 1);
}

size_t qc_auto_message_bytes(const qc_caches *caches) {
    return caches->l2_bytes / 16;
}

size_t qc_auto_handed_over(size_t share, size_t fitting) {
    /* A power of two, so that the chunks that a step works on lie alike within their pages. */
    fitting = (size_t)1 << (63 - __builtin_clzl(fitting + fitting / 4 + 1));
    /* Two chunks are offered before a line moves, so they had better be half of the call at most.
     */
    const size_t chunk = share > fitting ? qc_min(fitting, qc_divide_up(share, 4)) : fitting;
    return qc_max(qc_round_up(chunk, QC_AUTO_CHUNK_UNIT), QC_LEAST_HANDED_OVER);
}

bool qc_auto_prefetches_input(const qc_caches *caches) {
    return !caches->has_slow_lines; /* on Zen 4 it holds up the peer's lines, by up to a fifth */
}

size_t qc_auto_per_host_chunk(size_t share, int ranks) {
    /* The link is idle while the first chunk is summed and the last one finished, so there should
     * be many. But each step costs system calls, and headers on the wire. */
    enum { STEPS = 16, LEAST_STEP_ELEMENTS = 64 << 10, LEAST_CHUNK = 8 << 10 };
    return qc_max(share / STEPS, qc_max(LEAST_STEP_ELEMENTS / (size_t)ranks, LEAST_CHUNK));
}

size_t qc_balanced_chunk(size_t elements, int workers, size_t unit, size_t limit) {
    const size_t units = qc_max(qc_divide_up(elements, unit), 1);
    const size_t chunks =
        qc_round_up(qc_divide_up(units, qc_max(limit / unit, 1)), (size_t)workers);
    return qc_divide_up(units, chunks) * unit;
}
