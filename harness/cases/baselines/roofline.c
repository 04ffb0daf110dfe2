/* The `roofline` baseline has each kernel's memory traffic without its arithmetic. It loads every
 * input byte and stores every output byte in the same order as the real kernel, but only ORs the
 * inputs together. */
#include <string.h>

#include "cases/baselines/variants.h"
#include "platform/sizes.h"
#include "simd/hand_over.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#if defined(__AVX512F__)
enum { VECTOR_BYTES = 64 };
#define stream_vector(to, value) _mm512_stream_si512((void *)(to), (__m512i)(value))
#elif defined(__AVX2__)
enum { VECTOR_BYTES = 32 };
#define stream_vector(to, value) _mm256_stream_si256((__m256i *)(to), (__m256i)(value))
#elif defined(__x86_64__)
enum { VECTOR_BYTES = 16 };
#define stream_vector(to, value) _mm_stream_si128((__m128i *)(to), (__m128i)(value))
#else
enum { VECTOR_BYTES = 16 };
#endif

enum { LINE_BYTES = 64, TILE = QC_HAND_OVER_TILE };

typedef uint64_t vector __attribute__((vector_size(VECTOR_BYTES)));

SPECIALISED void store_line(uint8_t *to, vector value, bool streams) {
#if defined(__x86_64__)
    for (size_t at = 0; streams && at < LINE_BYTES; at += VECTOR_BYTES)
        stream_vector(to + at, value);
#elif defined(__aarch64__)
    for (size_t at = 0; streams && at < LINE_BYTES; at += 2 * sizeof value)
        __asm__("stnp %q1, %q1, %0" : "=Q"(*(vector(*)[2])(to + at)) : "w"(value));
#else
    streams = false;
#endif
    for (size_t at = 0; !streams && at < LINE_BYTES; at += VECTOR_BYTES)
        memcpy(to + at, &value, sizeof value);
}

/* Loads `bytes` bytes, and returns the OR of all their vectors. Prefetches `ahead` bytes ahead of
 * the loads, unless `ahead` is 0. */
SPECIALISED vector load_bytes(const uint8_t *from, size_t bytes, size_t ahead) {
    vector all = {0}, loaded;
#pragma GCC unroll 32
    for (size_t at = 0; at < bytes; at += VECTOR_BYTES) {
        if (ahead && at % LINE_BYTES == 0) __builtin_prefetch(from + at + ahead);
        memcpy(&loaded, from + at, sizeof loaded);
        all |= loaded;
    }
    return all;
}

typedef struct traffic {
    uint8_t *out;
    const qc_source *inputs;
    int input_count;
    size_t elements;
    size_t in_bits, out_bits;
    /* The size of one scale, or 0 if there are no scales to load. Each group of 2^group_shift input
     * elements has one scale. */
    size_t scale_bytes;
    int group_shift;
} traffic;

/* Touches each cache line that holds the scales of the `count` elements from `first` on, and
 * prefetches the scales of the next `count` elements. */
static void load_scales(const traffic *t, size_t first, size_t count) {
    const size_t start = (first >> t->group_shift) * t->scale_bytes;
    const size_t bytes = (count >> t->group_shift) * t->scale_bytes;
    for (int input = 0; input < t->input_count; input++) {
        const uint8_t *scales = (const uint8_t *)t->inputs[input].scales + start;
        for (size_t at = 0; at < bytes; at += LINE_BYTES) {
            __builtin_prefetch(scales + bytes + at);
            (void)*(const volatile uint8_t *)(scales + at);
        }
    }
}

/* Loads and stores `tiles` tiles, each of TILE elements. The loop over the first HELD inputs is
 * unrolled so that each input has its own load instructions, since the hardware prefetcher tracks a
 * stride per instruction. */
SPECIALISED void move_tiles(traffic t, size_t tiles, size_t ahead, bool streams) {
    enum { HELD = 8, RUN_TILES = 64 };
    const size_t in_bytes = TILE * t.in_bits / 8, out_bytes = TILE * t.out_bits / 8;
    const uint8_t *data[QC_MAX_RANKS] = {0};
    if (t.input_count < 0) __builtin_unreachable();
    for (int input = 0; input < t.input_count; input++)
        data[input] = t.inputs[input].data;
    for (size_t tile = 0; tile < tiles; tile++) {
        if (t.scale_bytes && tile % RUN_TILES == 0)
            load_scales(&t, tile * TILE, qc_min(RUN_TILES, tiles - tile) * TILE);
        vector all = {0};
#pragma GCC unroll 8
        for (int input = 0; input < HELD; input++) {
            if (input == t.input_count) break;
            all |= load_bytes(data[input] + tile * in_bytes, in_bytes, ahead);
        }
        for (int input = HELD; input < t.input_count; input++)
            all |= load_bytes(data[input] + tile * in_bytes, in_bytes, ahead);
#pragma GCC unroll 8
        for (size_t at = 0; at < out_bytes; at += LINE_BYTES)
            store_line(t.out + tile * out_bytes + at, all, streams);
    }
}

/* Loads the inputs and stores the output that `t` describes, TILE elements at a time. The vector
 * stores write only whole cache lines, and memset() fills the bytes before and after those
 * lines. */
SPECIALISED void move(traffic t, unsigned hints) {
    const size_t out_bytes = (t.elements * t.out_bits + 7) / 8;
    const size_t tile_bytes = TILE * t.out_bits / 8, head = -(uintptr_t)t.out % LINE_BYTES;
    size_t tiles = t.elements / TILE;
    if (head && tiles && head + tiles * tile_bytes > out_bytes) tiles--;
    uint8_t *rest = t.out;
    const uint8_t *const end = t.out + out_bytes;
    if (tiles) {
        if (head) memset(t.out, 0, head);
        t.out += head;
        const size_t ahead =
            qc_hinted_prefetch(hints, hints & QC_HINT_PREFETCH ? QC_PREFETCH_BYTES : 0);
        if (ahead)
            move_tiles(t, tiles, ahead, hints & QC_HINT_STREAM);
        else
            move_tiles(t, tiles, 0, hints & QC_HINT_STREAM);
        rest = t.out + tiles * tile_bytes;
    }
    if (rest == end) return;

    uint8_t all = 0;
    for (int input = 0; input < t.input_count; input++)
        for (size_t at = tiles * TILE * t.in_bits / 8; at < t.elements * t.in_bits / 8;
             at += LINE_BYTES)
            all |= ((const uint8_t *)t.inputs[input].data)[at];
    memset(rest, all, (size_t)(end - rest));
}

/* Calls memcpy() unless `hints` asks to prefetch or to bypass the cache. memcpy() can beat any
 * vector loop, since it may use `rep movsb`. */
static void copy(void *out, const void *in, size_t bytes, unsigned hints) {
    if (!hints)
        memcpy(out, in, bytes);
    else
        move((traffic){out, &(qc_source){in, NULL}, 1, bytes, 8, 8, 0, 0}, hints);
}

SPECIALISED void cast(void *out, const float *in, size_t elements, unsigned hints, qc_type type) {
    move((traffic){out, &(qc_source){in, NULL}, 1, elements, 32, qc_types[type].bits, 0, 0}, hints);
}

SPECIALISED size_t scale_bytes_of(qc_type type, qc_scale scale) {
    return qc_is_float(type) ? 0 : scale == QC_SCALE_PT ? sizeof(float) : 1;
}

SPECIALISED void reduce(void *out, const qc_source *inputs, int input_count, size_t elements,
                        uint32_t group, unsigned hints, qc_type type, qc_scale scale,
                        qc_type out_type) {
    move((traffic){out, inputs, input_count, elements, qc_types[type].bits, qc_types[out_type].bits,
                   scale_bytes_of(type, scale), __builtin_ctz(group)},
         hints);
}

SPECIALISED void quantize(void *codes, void *scales, const void *in, size_t elements,
                          uint32_t group, qc_mx_rule rule, unsigned hints, qc_type type,
                          qc_scale scale, qc_type in_type) {
    (void)rule;
    move((traffic){codes, &(qc_source){in, NULL}, 1, elements, qc_types[in_type].bits,
                   qc_types[type].bits, 0, 0},
         hints);
    const size_t groups = (elements + group - 1) >> __builtin_ctz(group);
    if (groups) memset(scales, 0, groups * scale_bytes_of(type, scale));
}

/* ---- A step of a hand-over: one pass that reads the slots and refills them ---- */

/* Loads TILE elements from index `at` on, and returns their OR. Also prefetches the tile that
 * starts step->lead elements further on, if that tile starts before index `end`. If `takes` is set,
 * the prefetch is for writing. */
SPECIALISED vector load_tile(const qc_hand_over_step *step, const void *start, size_t at,
                             size_t end, size_t bits, bool takes) {
    const uint8_t *from = (const uint8_t *)start + at * bits / 8;
    vector all = {0}, loaded;
#pragma GCC unroll 32
    for (size_t offset = 0; offset < TILE * bits / 8; offset += VECTOR_BYTES) {
        const uint8_t *ahead = from + offset + step->lead * bits / 8;
        if (offset % LINE_BYTES == 0 && at + step->lead < end)
            takes ? qc_prefetch_to_write(ahead) : __builtin_prefetch(ahead);
        memcpy(&loaded, from + offset, sizeof loaded);
        all |= loaded;
    }
    return all;
}

SPECIALISED void store_tile(const qc_hand_over_step *step, uint8_t *start, size_t at, size_t bits,
                            vector value, bool is_output) {
    uint8_t *to = start + at * bits / 8;
    const bool streams =
        is_output && step->hints & QC_HINT_STREAM && (uintptr_t)to % LINE_BYTES == 0;
#pragma GCC unroll 8
    for (size_t offset = 0; offset < TILE * bits / 8; offset += LINE_BYTES) {
        if (is_output && !streams) qc_prefetch_to_write(to + offset + step->lead * bits / 8);
        store_line(to + offset, value, streams);
    }
}

SPECIALISED size_t hand_over(const qc_hand_over_step *given, size_t first, size_t end, qc_type type,
                             qc_scale scale, qc_type float_type) {
    const qc_hand_over_step step = *given;
    const size_t sent_bits = qc_types[type].bits, bits = qc_types[float_type].bits;
    const size_t scale_bytes = scale_bytes_of(type, scale);
    const size_t input_end = step.prefetches_input || !qc_is_float(type) ? SIZE_MAX : 0;
    for (size_t at = first; at < end; at += TILE) {
        const size_t scale_at =
            step.scales_offset + (at >> __builtin_ctz(step.sent.group)) * scale_bytes;
        const bool makes = at < step.count;
        vector result =
            makes ? load_tile(&step, step.input.data, at, input_end, bits, false) : (vector){0};
        for (int i = 0; i < step.slot_count; i++) {
            const qc_step_slots slots = step.slots[i];
            if (makes && step.sums)
                result |= load_tile(&step, slots.part, at, step.count, sent_bits, true);
            if (makes && scale_bytes) (void)*(const volatile uint8_t *)(slots.part + scale_at);
            if (at < slots.collected_count)
                store_tile(&step, slots.collected, at, bits,
                           load_tile(&step, slots.results, at, slots.collected_count, bits, true),
                           true);
            if (makes && step.relays) store_tile(&step, slots.results, at, bits, result, false);
            if (at >= slots.offered_count) continue;
            store_tile(&step, slots.part, at, sent_bits,
                       load_tile(&step, slots.offered.data, at, input_end, bits, false), false);
            if (scale_bytes) slots.part[scale_at] = 0;
        }
        if (makes) store_tile(&step, step.output, at, bits, result, true);
    }
    return end;
}

#include "simd/entries.h"

/* Defines the single-pass loop for a step of a hand-over, for one combination of types. The
 * roofline defines this loop for every combination, even where qcoll uses separate kernels. */
#define DEFINE_STEP(name, encoding, type, scale, float_type)                                       \
    static size_t name##_hand_over(const qc_hand_over_step *step, size_t first, size_t end) {      \
        return hand_over(step, first, end, type, scale, float_type);                               \
    }
EACH_REDUCE(DEFINE_STEP)

static void fold(void *out, qc_type type, const qc_source *inputs, int input_count,
                 qc_formula formula, size_t elements, unsigned hints) {
    (void)formula;
    move((traffic){out, inputs, input_count, qc_type_bytes(type, elements), 8, 8, 0, 0}, hints);
}

#define SET_STEP(name, ...) SET_HAND_OVER(name##_hand_over, __VA_ARGS__)

void FOR_VARIANT(fill_roofline)(qc_kernels *table) {
    fill_table(table);
    EACH_REDUCE(SET_STEP)
    /* A hand-over that only copies bytes has no arithmetic to leave out, so reuse qcoll's loop. */
    table->hand_over_bytes = qc_kernels_for(QC_ISA_AUTO)->hand_over_bytes;
    table->fold = fold;
}
