/* Runs one step of a hand-over, as hand_over.h describes it. Where possible a "merged loop" copies,
 * quantizes and sums in one pass. Separate kernels handle the rest: types that have no merged loop,
 * the last few elements, and very large or small values. */
#include "simd/hand_over.h"

#include "platform/sizes.h"
#include "simd/tables.h"

/* The separate kernels take this many elements at once. A piece is a whole number of groups, and is
 * small enough to stay in L1 from one kernel to the next. */
enum { PIECE = 2048 };

#define FOR_SLOTS_OF(step)                                                                         \
    for (const qc_step_slots *slots = (step)->slots, *beyond = slots + (step)->slot_count;         \
         slots < beyond; slots++)

/* Returns how many of a buffer's `count` elements lie from `first` to `end`. */
static size_t count_within(size_t count, size_t first, size_t end) {
    return qc_min(count, end) - qc_min(count, first);
}

/* Prefetches, for writing, elements `first` to `end` of each slot that the step reads. */
SPECIALISED void take_slots(const qc_hand_over_step *step, size_t first, size_t end) {
    const qc_encoding sent = step->sent.encoding;
    const size_t bytes = qc_type_bytes(step->output_type, 1);
    FOR_SLOTS_OF (step) {
        if (!step->sums || first >= step->count) break;
        if (!first && sent >= QC_FIRST_QUANTIZED)
            qc_take_lines(slots->part + step->scales_offset,
                          qc_scale_bytes(sent, step->sent.group, step->count));
        qc_take_lines(slots->part + qc_data_bytes(sent, first),
                      qc_data_bytes(sent, count_within(step->count, first, end)));
    }
    if (step->sums && !step->relays) return;
    FOR_SLOTS_OF (step)
        qc_take_lines(slots->results + first * bytes,
                      count_within(slots->collected_count, first, end) * bytes);
}

static qc_source part_from(const qc_hand_over_step *step, const qc_step_slots *slots,
                           size_t first) {
    const qc_source part = {slots->part, slots->part + step->scales_offset};
    return qc_source_from(&step->sent, part, first);
}

static void stage(const qc_kernels *kernels, const qc_hand_over_step *step, qc_source to,
                  qc_source input, size_t first, size_t count) {
    qc_copy_or_quantize(kernels, &step->sent, (void *)to.data, (void *)to.scales,
                        qc_unstaged_from(&step->sent, step->input_type, input, first),
                        step->input_type, count, step->stage_hints);
}

static void sum_piece(const qc_kernels *kernels, const qc_hand_over_step *step, void *out,
                      size_t first, size_t count, unsigned hints) {
    _Alignas(QC_CACHE_LINE) uint8_t codes[PIECE];
    float scales[PIECE / QC_MIN_GROUP];
    qc_source inputs[QC_MAX_RANKS];
    const int own = step->parts_before_input;
    for (int i = 0; i < step->slot_count; i++)
        inputs[i + (i >= own)] = part_from(step, &step->slots[i], first);
    if (qc_needs_quantizing(&step->sent, step->input_type)) {
        inputs[own] = (qc_source){codes, scales};
        stage(kernels, step, inputs[own], step->input, first, count);
    } else {
        inputs[own] = qc_source_from(&step->sent, step->input, first);
    }
    const int terms = step->slot_count + 1;
    qc_reduce(kernels, &step->sent, out, step->output_type, inputs, terms,
              (qc_formula){step->reduction, .divisor = terms}, count, hints);
}

static void make_result(const qc_kernels *kernels, const qc_hand_over_step *step, size_t first,
                        size_t count) {
    const size_t offset = qc_type_bytes(step->output_type, first);
    const size_t bytes = qc_type_bytes(step->output_type, count);
    /* A sum that also goes to peers is made in a slot and copied from there, because stores to the
     * output may bypass the cache. */
    uint8_t *sums = (step->relays ? step->slots->results : step->output) + offset;
    if (step->sums)
        sum_piece(kernels, step, sums, first, count,
                  step->hints & ~(step->relays ? QC_HINT_STREAM : 0u));

    const uint8_t *result = step->sums ? sums : (const uint8_t *)step->input.data + offset;
    for (int i = 0; step->relays && i < step->slot_count; i++)
        if (result != step->slots[i].results + offset)
            kernels->copy(step->slots[i].results + offset, result, bytes, 0);
    if (result != step->output + offset)
        kernels->copy(step->output + offset, result, bytes, step->hints);
}

__attribute__((noinline)) static void
run_piece(const qc_kernels *kernels, const qc_hand_over_step *step, size_t first, size_t end) {
    const size_t bytes = qc_type_bytes(step->output_type, 1);
    take_slots(step, first + step->lead, end + step->lead);
    FOR_SLOTS_OF (step)
        if (first < slots->collected_count)
            kernels->copy(slots->collected + first * bytes, slots->results + first * bytes,
                          count_within(slots->collected_count, first, end) * bytes, step->hints);
    if (first < step->count)
        make_result(kernels, step, first, count_within(step->count, first, end));
    FOR_SLOTS_OF (step)
        if (first < slots->offered_count)
            stage(kernels, step, part_from(step, slots, first), slots->offered, first,
                  count_within(slots->offered_count, first, end));
}

/* Returns the next element after `first` at which one of the step's buffers ends, or SIZE_MAX. */
static size_t next_end(const qc_hand_over_step *step, size_t first) {
    size_t end = step->count > first ? step->count : SIZE_MAX;
    FOR_SLOTS_OF (step) {
        if (slots->offered_count > first) end = qc_min(end, slots->offered_count);
        if (slots->collected_count > first) end = qc_min(end, slots->collected_count);
    }
    return end;
}

/* Says whether the step only copies long inputs into slots, as at the start of a call. The copy
 * kernel is best for such a step: it starts more slowly than a merged loop, but then runs
 * faster. */
static bool only_copies_offers(const qc_hand_over_step *step) {
    if (step->count || step->slots->offered_count <= PIECE) return false;
    FOR_SLOTS_OF (step)
        if (slots->collected_count) return false;
    return !qc_needs_quantizing(&step->sent, step->input_type);
}

static void copy_whole(const qc_kernels *kernels, const qc_hand_over_step *step) {
    FOR_SLOTS_OF (step) {
        if (slots->collected_count)
            kernels->copy(slots->collected, slots->results, slots->collected_count, 0);
        if (slots->offered_count)
            kernels->copy(slots->part, slots->offered.data, slots->offered_count, 0);
    }
    if (step->count && step->output != step->input.data)
        kernels->copy(step->output, step->input.data, step->count, 0);
}

bool qc_has_merged_loop(qc_encoding sent, qc_type float_type) {
#define MARK(name, encoding, type, scale_mode, floats) [encoding][floats] = true,
    static const bool is_listed[QC_ENCODING_COUNT][QC_FLOAT_TYPES] = {EACH_HAND_OVER(MARK)};
    return qc_is_float(float_type) && is_listed[sent][float_type];
}

void qc_prefetch_step(const qc_hand_over_step *step) {
    take_slots(step, 0, step->lead);
}

static qc_hand_over_fn *merged_loop(const qc_kernels *kernels, const qc_hand_over_step *step) {
    if (!step->sums) return kernels->hand_over_bytes;
    if (step->input_type != step->output_type || !qc_is_float(step->output_type)) return NULL;
    if (step->reduction != QC_REDUCE_SUM && step->count) return NULL;
    return kernels->hand_over[step->sent.encoding][step->output_type];
}

void qc_run_step(const qc_kernels *kernels, const qc_hand_over_step *step) {
    qc_hand_over_fn *merged = merged_loop(kernels, step);
    const size_t unit = step->sums ? qc_max(step->sent.group, QC_HAND_OVER_TILE) : QC_MOVED_TILE;
    if (!step->sums && step->prefers_memcpy && !(step->hints & QC_HINT_STREAM)) {
        copy_whole(kernels, step);
        return;
    }
    if (only_copies_offers(step)) {
        FOR_SLOTS_OF (step)
            if (slots->offered_count)
                stage(kernels, step, part_from(step, slots, 0), slots->offered, 0,
                      slots->offered_count);
        return;
    }
    for (size_t first = 0, end; (end = next_end(step, first)) != SIZE_MAX;) {
        const size_t whole = end & -unit;
        if (merged && first < whole && (first = merged(step, first, whole)) == whole) continue;
        /* The separate kernels handle a remainder shorter than `unit`, and any values that were too
         * large or small for the merged loop. */
        const size_t piece = merged && first == whole ? unit : PIECE;
        run_piece(kernels, step, first, first + piece);
        first += piece;
    }
}
