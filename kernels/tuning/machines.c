#include "tuning/machines.h"

#include "simd/variants.h"

#define ALL_REDUCE QC_OP_BIT(QC_ALL_REDUCE)
#define BROADCAST QC_OP_BIT(QC_BROADCAST)
#define SCATTERS (QC_OP_BIT(QC_REDUCE_SCATTER) | QC_OP_BIT(QC_ALL_TO_ALL))
#define PAIR_WITH_CODES (QC_TWO_RANKS | QC_HAS_SIMPLE_CODES)

/* The rules for choosing an algorithm on any CPU. `auto` takes the first row whose conditions the
 * call meets, and whose algorithm supports the call. */
const qc_choice qc_usual_choices[] = {
    /* A hand-over gains by sending replies in the cache lines just read. A broadcast has no
     * replies, so a short one uses one-shot. */
    {QC_ALGORITHM_ONE_SHOT, BROADCAST, .most_elements = 1 << 10},
    {QC_ALGORITHM_HAND_OVER, QC_ANY_OP, .when = QC_TWO_RANKS | QC_HAS_FAST_LOOP},
    /* When two ranks hand over input that is already codes, each sums the whole tensor, which is
     * twice the arithmetic of two-shot. On a Xeon, that makes the hand-over slower for a long
     * tensor that fits in L2. So the next two rows choose it only for short tensors, and for those
     * where summing everything (one round) is cheaper than two-shot's two rounds. */
    {QC_ALGORITHM_HAND_OVER, ALL_REDUCE, PAIR_WITH_CODES, .most_elements = 48 << 10},
    {QC_ALGORITHM_HAND_OVER, ALL_REDUCE, .when = PAIR_WITH_CODES | QC_CHEAPER_IN_ONE_ROUND},
    /* With more than two ranks, a short call is fastest if each rank writes one copy that all the
     * others read. */
    {QC_ALGORITHM_ONE_SHOT, QC_ANY_OP, .when = QC_SHORT},
    /* A hand-over writes a copy for each reader, so it suits data that only one peer reads. */
    {QC_ALGORITHM_HAND_OVER, SCATTERS, .when = QC_HAS_FAST_LOOP},
    {QC_ALGORITHM_HAND_OVER, ALL_REDUCE, .when = QC_HAS_FAST_LOOP | QC_CHEAPER_IN_TWO_ROUNDS},
    {QC_ALGORITHM_TWO_SHOT, ALL_REDUCE, .when = QC_CHEAPER_IN_TWO_ROUNDS},
    {QC_ALGORITHM_ONE_SHOT, .ops = QC_ANY_OP},
    {0},
};

size_t qc_most_in_one_round(qc_encoding sent) {
    if (sent < QC_FIRST_QUANTIZED) return 16 << 10;
    /* int8 gets a higher limit than the other codes, since it is the quickest to quantize. */
    return sent == QC_INT8_PT ? 8 << 10 : 2 << 10;
}

const qc_machine qc_machines[] = {
    {
        /* Cache lines move slowly between these cores, so a hand-over of codes wins at every size.
         * The input is not prefetched, because that slows the fetching of the peer's lines by up to
         * a fifth. */
        .name = "Zen 4 and later",
        .vendor = QC_VENDOR_AMD,
        .features = QC_CPU_AVX512,
        .choices = {{QC_ALGORITHM_HAND_OVER, ALL_REDUCE, .when = PAIR_WITH_CODES}},
        .lead = 640,
        .busy_lead = 640,
        .moved_lead = 1280,
        .memory_prefetch_bytes = 4096,
        .prefers_memcpy = true, /* memcpy is four times as fast between two dies of a Zen 5 */
    },
    {
        /* Cache lines move slowly between these cores too, so two ranks hand over codes at every
         * size. Lines move fastest when only a few are being fetched at once, so `busy_lead`, a
         * prefetch distance, is short. */
        .name = "Zen 3 and earlier",
        .vendor = QC_VENDOR_AMD,
        /* If the two ranks do not share an L3 cache (`store_apart`), a long broadcast uses
         * streaming stores. It is twice as fast through main memory as from cache to cache. */
        .choices = {{QC_ALGORITHM_HAND_OVER, ALL_REDUCE, .when = PAIR_WITH_CODES},
                    {QC_ALGORITHM_ONE_SHOT, BROADCAST, QC_TWO_RANKS | QC_HAS_FAST_LOOP,
                     .least_bytes = 64 << 10, .store_apart = QC_STORE_STREAM_ALL}},
        .lead = 640,
        .busy_lead = 384,
        .moved_lead = 1280,
        .halves_tiles = true, /* prefetching 64 elements at a time is about 5% faster than 128 */
    },
    {
        /* Tuned on Emerald Rapids. Arm has not been measured. */
        .name = "Xeon and others",
        /* Do not use the avx512_dot kernels. They rely on the instruction VDPBF16PS, which may be
         * slow on these CPUs and has not been timed. */
        .skipped_features = QC_CPU_AVX512_DOT,
        .lead = 640,
        .busy_lead = 640,
        .moved_lead = 1280,
        .prefetches_input = true,
    },
};

const qc_machine *qc_find_machine(qc_vendor vendor, unsigned features) {
    const qc_machine *row = qc_machines;
    while ((row->vendor && row->vendor != vendor) || row->features & ~features)
        row++;
    return row;
}

const qc_machine *qc_this_machine(void) {
    return qc_find_machine(qc_cpu_info()->vendor, qc_cpu_features());
}

unsigned qc_skipped_features(void) {
    return qc_this_machine()->skipped_features;
}
