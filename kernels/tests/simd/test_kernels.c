/* Checks every kernel of every variant that this CPU has against the oracle.
 *
 * usage: test_kernels [--quick] [--seed N] [--isa NAME] [--expect-best NAME] [--inexact-fp16]
 *   --quick         a sample, for emulators (also if QCOLL_TEST_QUICK is set)
 *   --isa           only this one, and fail if the CPU lacks it
 *   --expect-best   fail unless dispatch picks this variant
 *   --inexact-fp16  for Bochs, whose conversion to fp16 rounds ties away from zero */
#include <getopt.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <termios.h>
#include <unistd.h>

#include <cmocka.h>

#include "compare.h"
#include "format/codec.h"
#include "platform/random.h"
#include "platform/sizes.h"
#include "simd/variants.h"
#include "values.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define PICK(array) (array)[qc_random_below(&self.random, COUNT(array))]
#define FOR_FLOATS(type) for (qc_type type = QC_FP32; (type) <= QC_BF16; (type)++)
#define FOR_ENCODINGS(name, first)                                                                 \
    for (qc_encoding name = first; (name) < QC_ENCODING_COUNT; (name)++)                           \
        if (!qc_reduction_fault(QC_REDUCE_SUM, name, QC_FP32))

static comparison self = {.seed = 1};
static float floats[MOST_ELEMENTS], scales[MOST_ELEMENTS / 8];

static size_t below(size_t limit) {
    return qc_random_below(&self.random, limit);
}

static int trials(int full) {
    return self.quick ? full / 8 : full;
}

/* True for all of an exhaustive loop, or for a random eighth of it. */
static bool sampled(void) {
    return !self.quick || !below(8);
}

static uint32_t random_group(void) {
    return (uint32_t)QC_MIN_GROUP << below(6);
}

/* Mostly short, often next to a multiple of the block, and now and then many runs of groups. */
static size_t random_length(size_t most) {
    const size_t limits[] = {34, 200, 200, 1100, 1100, 5000, 5000, below(4) ? 300 : most};
    const size_t length = below(PICK(limits));
    const size_t lengths[] = {length, length, length / 32 * 32, length / 32 * 32 + 1, length | 31};
    const size_t picked = PICK(lengths);
    return picked < most ? picked : most;
}

static void copies_any_length(void **state) {
    (void)state;
    fill_bytes(&self.random, floats, 20000);
    for (int trial = 0; trial < trials(2000); trial++)
        compare_copy(&self, floats, random_length(20000));
}

static void casts_any_length(void **state) {
    (void)state;
    FOR_FLOATS (out)
        for (int trial = 0; trial < trials(200); trial++) {
            const size_t elements = random_length(20000);
            fill_floats(&self.random, floats, QC_FP32, elements, (flavour)below(FLAVOURS));
            compare_cast(&self, out, floats, elements);
        }
}

static void reduce_random_inputs(qc_encoding encoding, qc_type out, int count, flavour kind) {
    const size_t room = MOST_ELEMENTS / (size_t)count / 32 * 32;
    const size_t elements = random_length(self.quick ? room / 8 : room);
    const uint32_t group = random_group();
    qc_source inputs[QC_MAX_RANKS];
    for (int i = 0; i < count; i++) {
        float *data = floats + (size_t)i * room, *its_scales = scales + (size_t)i * room / 32;
        fill_input(&self.random, data, its_scales, encoding, elements, group, kind);
        inputs[i] = (qc_source){data, its_scales};
    }
    compare_reduce(&self, encoding, out, inputs, count, elements, group);
}

static void reduces_any_length_and_count(void **state) {
    (void)state;
    FOR_ENCODINGS (encoding, QC_PLAIN_FP32)
        FOR_FLOATS (out) {
            for (int trial = 0; trial < trials(288); trial++) {
                const int counts[] = {
                    1, 2, 4, 8, 3 + (int)below(7), below(2) ? 64 : 9 + (int)below(55)};
                reduce_random_inputs(encoding, out, counts[trial % 6],
                                     (flavour)(trial / 6 % FLAVOURS));
            }
        }
}

/* One scale a call, and each NaN on its own or none, so that each meets the fastest loop that
 * accepts it. The second sum cancels, which an FMA would get wrong if a product overflowed or was
 * not exact. */
static void reduce_codes(qc_encoding encoding, uint32_t exponent, uint32_t mantissa, int kept_nan) {
    uint8_t codes[256], negated[256], mx[8];
    float pt[8];
    const qc_encoding_info *info = &qc_encodings[encoding];
    for (int i = 0; i < 256; i++) {
        const int code = info->type == QC_E4M3 && i % 128 == 127 && i != kept_nan ? 0 : i;
        codes[i] = (uint8_t)code;
        negated[i] = (uint8_t)(qc_types[info->type].decode == qc_decode_int8
                                   ? -code
                                   : code ^ (qc_is_nibble(info->type) ? 0x88 : 0x80));
        mx[i % 8] = (uint8_t)exponent;
        pt[i % 8] = qc_bits_float(exponent << 23 | mantissa);
    }
    const void *scale = info->scale == QC_SCALE_MX ? (void *)mx : pt;
    const qc_source inputs[] = {{codes, scale}, {negated, scale}};
    FOR_FLOATS (out)
        for (int count = 1; count <= 2; count++)
            compare_reduce(&self, encoding, out, inputs, count, 2048 / info->element_bits, 64);
}

static void reduce_all_codes(qc_encoding encoding, uint32_t exponent, uint32_t mantissa) {
    reduce_codes(encoding, exponent, mantissa, 0);
    if (qc_encodings[encoding].type != QC_E4M3) return;
    reduce_codes(encoding, exponent, mantissa, 0x7F);
    reduce_codes(encoding, exponent, mantissa, 0xFF);
}

static void reduces_every_code_with_every_exponent(void **state) {
    (void)state;
    FOR_ENCODINGS (encoding, QC_FIRST_QUANTIZED)
        for (uint32_t exponent = 0; exponent < 256; exponent++) {
            if (exponent % 255 && !sampled()) continue;
            reduce_all_codes(encoding, exponent, 0);
            if (qc_encodings[encoding].scale == QC_SCALE_PT)
                reduce_all_codes(encoding, exponent,
                                 (uint32_t)qc_random_next(&self.random) & 0x807FFFFF);
        }
}

/* Every 16-bit pattern: as it is, or as the top of an fp32 that ends in `low_half`. */
static void fill_all_patterns(qc_type type, uint32_t low_half) {
    for (uint32_t i = 0; i < 65536; i++) {
        const uint32_t bits = type == QC_FP32 ? i << 16 | low_half : i;
        memcpy((uint8_t *)floats + i * qc_float_bytes(type), &bits, qc_float_bytes(type));
    }
}

static const uint32_t low_halves[] = {0x8000, 0x1000, 0,      1,      0x0FFF, 0x1001,
                                      0x3000, 0x7FFF, 0x8001, 0xF000, 0xFFFF};

static void rounds_every_tie_and_its_neighbours(void **state) {
    (void)state;
    const qc_source input = {floats, NULL};
    FOR_FLOATS (in) {
        const size_t variants = in != QC_FP32 ? 1 : self.quick ? 2 : COUNT(low_halves);
        for (size_t i = 0; i < variants; i++) {
            fill_all_patterns(in, low_halves[i]);
            FOR_FLOATS (out) {
                if (in == QC_FP32) compare_cast(&self, out, floats, 65536);
                compare_reduce(&self, (qc_encoding)in, out, &input, 1, 65536, 32);
            }
        }
    }
}

/* Sums of codes may be rounded another way. Codes of 1 make them any fp32 that a scale can be. */
static void rounds_every_tie_of_scaled_codes(void **state) {
    (void)state;
    enum { MANTISSAS = 128, GROUPS = MANTISSAS * COUNT(low_halves), ELEMENTS = GROUPS * 32 };
    static const uint32_t exponents[] = {1, 127 - 95, 127 - 94, 127, 127 + 93, 127 + 94, 254};
    memset(floats, 1, ELEMENTS);
    for (size_t i = 0; i < COUNT(exponents); i++) {
        for (size_t group = 0; group < GROUPS; group++) {
            const size_t top = below(2) << 15 | exponents[i] << 7 | group % MANTISSAS;
            scales[group] = qc_bits_float((uint32_t)top << 16 | low_halves[group / MANTISSAS]);
        }
        compare_reduce(&self, QC_INT8_PT, QC_BF16, &(qc_source){floats, scales}, 1, ELEMENTS, 32);
    }
}

/* The largest sums and the least that the fast loops accept, and those just beyond. */
static void reduces_at_the_bounds_of_ordinary_scales(void **state) {
    (void)state;
    uint8_t codes[2][32];
    float pt[2];
    qc_source inputs[QC_MAX_RANKS];
    for (int i = 0; i < QC_MAX_RANKS; i++)
        inputs[i] = (qc_source){codes[i % 2], &pt[i % 2]};
    for (uint32_t exponent = 1; exponent < 255; exponent++) {
        const bool is_large = exponent > 127;
        memset(codes[0], is_large ? 0x7E : 0x01, sizeof codes[0]);
        memset(codes[1], is_large ? 0x7E : 0x81, sizeof codes[1]);
        pt[0] = qc_bits_float(exponent << 23);
        pt[1] = qc_bits_float(exponent << 23 | 0x7F);
        compare_reduce(&self, QC_E4M3_PT, QC_BF16, inputs, is_large ? QC_MAX_RANKS : 2, 32, 32);
    }
}

/* Groups of zeros have the least mx scale. In half the trials one code among them is not zero. */
static void reduces_padding(void **state) {
    (void)state;
    uint8_t *codes = (uint8_t *)floats, *mx = (uint8_t *)scales;
    const qc_source inputs[] = {{codes, mx}, {codes, mx}};
    FOR_ENCODINGS (encoding, QC_FIRST_QUANTIZED)
        for (int trial = 0; trial < trials(400); trial++) {
            if (qc_encodings[encoding].scale != QC_SCALE_MX) break;
            const uint32_t group = random_group();
            const size_t elements = 1 + random_length(20000), groups = (elements - 1) / group + 1;
            const size_t first = below(groups), count = 1 + below(groups - first);
            const size_t start = qc_data_bytes(encoding, first * group);
            const size_t end = qc_data_bytes(encoding, qc_min((first + count) * group, elements));
            fill_input(&self.random, codes, mx, encoding, elements, group, ORDINARY);
            memset(mx + first, 0, count);
            memset(codes + start, trial % 4 < 2 ? 0 : 0x80, end - start);
            if (trial % 2) codes[start + below(end - start)] = 0x77;
            compare_reduce(&self, encoding, QC_BF16, inputs, 1 + (int)below(2), elements, group);
        }
}

/* All buffers end on a line, so they start equally many elements off one. */
static void sums_floats_that_are_misaligned_alike(void **state) {
    (void)state;
    enum { LEAST = 8192, ROOM = LEAST + 32 };
    qc_source inputs[9];
    self.ends_aligned = true;
    FOR_FLOATS (in) {
        fill_floats(&self.random, floats, in, ROOM * COUNT(inputs), ORDINARY);
        for (size_t i = 0; i < COUNT(inputs); i++)
            inputs[i] = (qc_source){(uint8_t *)floats + i * ROOM * qc_float_bytes(in), NULL};
        FOR_FLOATS (out)
            for (size_t elements = LEAST; elements < ROOM; elements++) {
                if (!sampled()) continue;
                compare_reduce(&self, (qc_encoding)in, out, inputs, 1 + (int)below(COUNT(inputs)),
                               elements, 32);
                if (in == QC_FP32) compare_cast(&self, out, floats, elements);
            }
    }
    self.ends_aligned = false;
}

/* Any sign, an exponent field of at most `exponent`, and a mantissa of any length. */
static uint32_t bits_up_to(uint32_t exponent) {
    const uint32_t mantissa = (uint32_t)below(1 << 23) >> below(4) * below(8) & UINT32_MAX
                                                                                    << below(23);
    return (uint32_t)(below(2) << 31 | below(exponent + 1) << 23 | mantissa);
}

/* Products that round among the subnormals. In some trials one scale of any size joins them. */
static void reduces_tiny_products(void **state) {
    (void)state;
    enum { GROUPS = 37, ELEMENTS = GROUPS * 32 };
    qc_source inputs[5];
    FOR_ENCODINGS (encoding, QC_FIRST_QUANTIZED)
        for (int trial = 0; trial < trials(480); trial++) {
            const bool is_mx = qc_encodings[encoding].scale == QC_SCALE_MX;
            for (size_t i = 0; i < COUNT(inputs); i++) {
                float *codes = floats + i * ELEMENTS, *its_scales = scales + i * GROUPS;
                fill_input(&self.random, codes, its_scales, encoding, ELEMENTS, 32,
                           trial % 5 ? ORDINARY : SPIKED);
                for (size_t group = 0; group < GROUPS; group++) {
                    const uint32_t bits =
                        bits_up_to(i + group || trial % 2 ? (uint32_t)trial % 24 : 255);
                    if (is_mx) ((uint8_t *)its_scales)[group] = (uint8_t)(bits >> 23);
                    if (!is_mx) memcpy(its_scales + group, &bits, sizeof bits);
                }
                inputs[i] = (qc_source){codes, its_scales};
            }
            compare_reduce(&self, encoding, below(2) ? QC_FP32 : QC_BF16, inputs,
                           1 + (int)below(COUNT(inputs)), ELEMENTS, 32);
        }
}

/* Whether a subnormal gets a code depends on its group's amax, and the loop on all the groups of a
 * batch. So each amax comes alone, and then among groups of any size. */
static void quantizes_subnormals_beside_every_amax(void **state) {
    (void)state;
    enum { ELEMENTS = 40 * 32 };
    static const qc_type types[] = {QC_FP32, QC_BF16};
    FOR_ENCODINGS (encoding, QC_FIRST_QUANTIZED)
        for (uint32_t trial = 0; trial < 4 * 255; trial++) {
            const uint32_t exponent = trial / 4;
            if (exponent > 48 ? below(8) : !sampled()) continue;
            const qc_type in = types[trial % 2];
            for (size_t i = 0; i < ELEMENTS; i++) {
                uint32_t bits = bits_up_to(below(4) ? 0 : exponent);
                if (i % 32 == 7)
                    bits = trial & 2 && below(2) ? bits_up_to(255) : bits_up_to(0) | exponent << 23;
                qc_store_float(floats, in, i, qc_bits_float(bits));
            }
            compare_quantize(&self, encoding, in, floats, ELEMENTS, 32, (qc_mx_rule)below(2));
        }
}

static void quantizes_any_length(void **state) {
    (void)state;
    FOR_ENCODINGS (encoding, QC_FIRST_QUANTIZED)
        FOR_FLOATS (in) {
            for (int trial = 0; trial < trials(192); trial++) {
                const size_t elements = random_length(self.quick ? 9000 : 40000);
                fill_floats(&self.random, floats, in, elements, (flavour)(trial % FLAVOURS));
                compare_quantize(&self, encoding, in, floats, elements, random_group(),
                                 (qc_mx_rule)below(2));
            }
        }
}

/* Each group holds one value of any bits among zeros, in any lane. */
static void scales_groups_of_every_size_of_amax(void **state) {
    (void)state;
    const size_t groups = self.quick ? 256 : MOST_ELEMENTS / 32;
    FOR_ENCODINGS (encoding, QC_FIRST_QUANTIZED)
        FOR_FLOATS (in) {
            const size_t width = qc_float_bytes(in);
            memset(floats, 0, groups * 32 * width);
            for (size_t group = 0; group < groups; group++) {
                uint8_t *value = (uint8_t *)floats + (32 * group + below(32)) * width;
                fill_bytes(&self.random, value, width);
                if (in == QC_FP32 && group % 2) value[0] = (uint8_t)below(2), value[1] = 0;
            }
            for (qc_mx_rule rule = QC_MX_CEIL; rule <= QC_MX_FLOOR; rule++)
                compare_quantize(&self, encoding, in, floats, groups * 32, 32, rule);
        }
}

/* Each group leads with the value that makes its scale 1. The rest are all the bf16 values that
 * fit, which include every tie, and in fp32 their neighbours. */
static size_t fill_ties(qc_type in, float anchor) {
    size_t count = 0;
    for (uint32_t top = qc_float_bits(0x1p-27f) >> 16; top < qc_float_bits(anchor) >> 16; top++) {
        for (int nudge = -1; nudge <= 1; nudge++) {
            if ((nudge && in != QC_FP32) || (self.quick && top % 8)) continue;
            const float value = qc_bits_float((top << 16) + (uint32_t)nudge);
            for (int sign = -1; sign <= 1; sign += 2) {
                if (count % 32 == 0) qc_store_float(floats, in, count++, anchor);
                qc_store_float(floats, in, count++, value * (float)sign);
            }
        }
    }
    return count;
}

static void encodes_every_tie_and_its_neighbours(void **state) {
    (void)state;
    FOR_ENCODINGS (encoding, QC_FIRST_QUANTIZED)
        FOR_FLOATS (in) {
            const size_t elements = fill_ties(in, qc_pt_target(qc_encodings[encoding].type));
            compare_quantize(&self, encoding, in, floats, elements, 32, QC_MX_CEIL);
        }
}

/* Each group has one large value, and 31 of the bf16s from there down to far below any code. */
static void encodes_every_bf16_under_an_mx_scale(void **state) {
    (void)state;
    enum { BELOW = 40 << 7, ELEMENTS = (BELOW / 31 + 1) * 32 };
    static const uint16_t largest[] = {0x1480, 0x3F80, 0x43E0, 0x43E1, 0x47FF, 0x7F7F};
    uint16_t *words = (uint16_t *)floats;
    FOR_ENCODINGS (encoding, QC_FIRST_QUANTIZED)
        for (size_t i = 0; qc_encodings[encoding].scale == QC_SCALE_MX && i < 2 * 6; i++) {
            for (size_t at = 0; at < ELEMENTS; at++)
                words[at] =
                    (uint16_t)((largest[i / 2] - (at % 32 ? at - at / 32 : 0)) | below(2) << 15);
            compare_quantize(&self, encoding, QC_BF16, words, ELEMENTS, 32, (qc_mx_rule)(i % 2));
        }
}

/* Scales that are close sum exactly, perhaps as integers. Far ones show the order of the sum. */
static void sums_mx_scales_at_every_distance(void **state) {
    (void)state;
    enum { ELEMENTS = 4096, GROUPS = ELEMENTS / 32, MOST = 9 };
    uint8_t *codes = (uint8_t *)floats, *mx = (uint8_t *)scales;
    qc_source inputs[MOST];
    FOR_ENCODINGS (encoding, QC_FIRST_QUANTIZED)
        for (size_t spread = 1; qc_encodings[encoding].scale == QC_SCALE_MX && spread < 40;
             spread++) {
            const size_t count = 2 + below(MOST - 1);
            for (size_t i = 0; i < count; i++) {
                inputs[i] = (qc_source){codes + i * ELEMENTS, mx + i * GROUPS};
                fill_input(&self.random, codes + i * ELEMENTS, mx + i * GROUPS, encoding, ELEMENTS,
                           32, ORDINARY);
            }
            for (size_t i = 0; i < count * GROUPS; i++)
                mx[i] = (uint8_t)(110 + below(spread));
            compare_reduce(&self, encoding, QC_FP32, inputs, (int)count, ELEMENTS, 32);
        }
}

/* Mostly that of the step, as in the middle of a call. */
static size_t length_in_step(size_t usual) {
    const size_t lengths[] = {usual, usual, usual, usual, 0, random_length(MOST_IN_STEP)};
    return PICK(lengths);
}

static void step_once(qc_encoding sent, qc_type type) {
    const bool quantizes = sent >= QC_FIRST_QUANTIZED, sums = quantizes || below(4);
    if (!sums) sent = QC_PLAIN_BYTE, type = QC_BYTE;
    const size_t usual = below(2) ? 128 * below(MOST_IN_STEP / 128) : below(MOST_IN_STEP);
    /* Default groups have loops of their own. */
    const uint32_t group = below(2) ? qc_default_group(qc_encodings[sent].scale) : random_group();
    qc_step_slots slots[MOST_SLOTS];
    qc_hand_over_step step = {
        .sent = {sent, quantizes ? group : QC_MIN_GROUP, (qc_mx_rule)below(2)},
        .input_type = type,
        .output_type = sums && !below(8) ? (qc_type)(QC_FP32 + below(3)) : type,
        .sums = sums,
        .relays = sums && below(4),
        .lead = below(2) ? 640 : below(1024),
        .halves_tiles = below(2),
        .prefetches_input = below(2),
        .prefers_memcpy = below(2),
        .count = length_in_step(usual),
        .slot_count = below(2) ? 1 : 1 + (int)below(MOST_SLOTS),
        .slots = slots,
    };
    step.parts_before_input = (int)below((size_t)step.slot_count + 1);
    for (int i = 0; i < step.slot_count; i++)
        slots[i] =
            (qc_step_slots){.offered_count = length_in_step(usual),
                            .collected_count = step.relays || !sums ? length_in_step(usual) : 0};
    compare_step(&self, step, floats);
}

static void hand_overs_with_any_slots_and_lengths(void **state) {
    (void)state;
    FOR_FLOATS (type) {
        /* Ordinary values with stretches of the others, which the merged loops hand back. */
        const size_t stretch = 512, bytes = qc_float_bytes(type);
        for (size_t at = 0; at < MOST_ELEMENTS; at += stretch)
            fill_floats(&self.random, (uint8_t *)floats + at * bytes, type, stretch,
                        below(16) ? ORDINARY : (flavour)below(FLAVOURS));
        FOR_ENCODINGS (sent, QC_PLAIN_FP32) {
            if (sent < QC_FIRST_QUANTIZED && sent != (qc_encoding)type) continue;
            const bool is_merged = self.kernels->hand_over[sent][type];
            for (int trial = 0; trial < trials(is_merged ? 160 : 24); trial++)
                step_once(sent, type);
        }
    }
}

static void reduce_once(qc_reduction reduction, qc_encoding encoding, qc_type out) {
    enum { ROOM = MOST_ELEMENTS / 2 }; /* in elements of 8 bytes */
    const int count = 1 + (int)below(below(8) ? 5 : QC_MAX_RANKS);
    const size_t room = ROOM / (size_t)count / 32 * 32,
                 elements = random_length(qc_min(room, 9000));
    const qc_coding coding = {encoding, random_group(), QC_MX_CEIL};
    const flavour kind = (flavour)below(FLAVOURS);
    static const double some_factors[] = {1, 0.125, -1 / 3.0, 0.1, 0, -0.0, 1e-40, 1e39, 7e4};
    double factors[QC_MAX_RANKS];
    qc_source inputs[QC_MAX_RANKS];
    for (int i = 0; i < count; i++) {
        float *data = floats + 2 * room * (size_t)i, *own_scales = scales + room / 32 * (size_t)i;
        fill_input(&self.random, data, own_scales, encoding, elements, coding.group, kind);
        inputs[i] = (qc_source){data, own_scales};
        factors[i] = some_factors[below(below(4) ? 4 : COUNT(some_factors))];
    }
    compare_formula(&self, &coding, out, inputs, count, (qc_formula){reduction, count, factors},
                    elements);
}

static void does_every_reduction_of_every_type(void **state) {
    (void)state;
    for (int reduction = 0; reduction < QC_REDUCTION_COUNT; reduction++)
        for (qc_encoding encoding = QC_PLAIN_FP32; encoding < QC_ENCODING_COUNT; encoding++)
            for (qc_type out = QC_FP32; qc_type_names[out]; out++) {
                if (qc_reduction_fault(reduction, encoding, out)) continue;
                for (int trial = 0; trial < trials(encoding < QC_FIRST_QUANTIZED ? 96 : 8); trial++)
                    reduce_once(reduction, encoding, out);
            }
}

static void selects_between_every_half_and_another(void **state) {
    (void)state;
    static uint16_t every[65536], others[65536];
    for (size_t i = 0; i < COUNT(every); i++)
        every[i] = (uint16_t)i;
    fill_bytes(&self.random, others, sizeof others);
    const qc_source inputs[] = {{every, NULL}, {others, NULL}};
    for (qc_type type = QC_FP16; type <= QC_BF16; type++)
        for (qc_reduction reduction = QC_REDUCE_MAX; qc_selects(reduction); reduction++)
            compare_formula(&self, &(qc_coding){qc_plain_encoding(type), 32, QC_MX_CEIL}, type,
                            inputs, 2, (qc_formula){.reduction = reduction}, COUNT(every));
}

static int reseed(void **state) {
    (void)state;
    self.random = self.seed;
    return 0;
}

static int check_variant(const qc_kernels *kernels) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(copies_any_length, reseed),
        cmocka_unit_test_setup(casts_any_length, reseed),
        cmocka_unit_test_setup(reduces_any_length_and_count, reseed),
        cmocka_unit_test_setup(reduces_every_code_with_every_exponent, reseed),
        cmocka_unit_test_setup(rounds_every_tie_and_its_neighbours, reseed),
        cmocka_unit_test_setup(rounds_every_tie_of_scaled_codes, reseed),
        cmocka_unit_test_setup(reduces_at_the_bounds_of_ordinary_scales, reseed),
        cmocka_unit_test_setup(does_every_reduction_of_every_type, reseed),
        cmocka_unit_test_setup(selects_between_every_half_and_another, reseed),
        cmocka_unit_test_setup(reduces_padding, reseed),
        cmocka_unit_test_setup(sums_floats_that_are_misaligned_alike, reseed),
        cmocka_unit_test_setup(reduces_tiny_products, reseed),
        cmocka_unit_test_setup(quantizes_subnormals_beside_every_amax, reseed),
        cmocka_unit_test_setup(quantizes_any_length, reseed),
        cmocka_unit_test_setup(scales_groups_of_every_size_of_amax, reseed),
        cmocka_unit_test_setup(encodes_every_tie_and_its_neighbours, reseed),
        cmocka_unit_test_setup(encodes_every_bf16_under_an_mx_scale, reseed),
        cmocka_unit_test_setup(sums_mx_scales_at_every_distance, reseed),
        cmocka_unit_test_setup(hand_overs_with_any_slots_and_lengths, reseed),
    };
    self.kernels = kernels;
    const int failures = cmocka_run_group_tests_name(kernels->variant, tests, NULL, NULL);
    printf("%s: %s\n", kernels->variant, failures ? "FAILED" : "passed");
    return failures;
}

static int check_isas(const char *only) {
    int failures = 0, checked = 0;
    const bool quick = self.quick;
    static qc_tables tables; /* with the variants that dispatch skips on this machine, too */
    qc_make_tables(&tables, qc_variants, qc_cpu_features());
    for (qc_isa isa = QC_ISA_SCALAR; qc_isa_names[isa]; isa++) {
        if (only && strcmp(only, qc_isa_names[isa]) != 0) continue;
        if (!tables.by_isa[isa]) {
            printf("*** %s: NOT TESTED, because this CPU lacks it%s ***\n", qc_isa_names[isa],
                   isa == QC_ISA_AVX512 ? " (scripts/ci/test-bochs emulates it)" : "");
            continue;
        }
        /* Against itself, the oracle is checked only for its bounds and for the caller's mode. */
        self.quick = quick || isa == QC_ISA_SCALAR;
        for (int i = 0; i < tables.count; i++)
            if (tables.by_variant[i].isa == isa) failures += check_variant(&tables.by_variant[i]);
        checked++;
    }
    if (!checked) fprintf(stderr, "--isa %s: nothing was tested\n", only);
    return failures || !checked;
}

int main(int argc, char **argv) {
    static const struct option options[] = {
        {"quick", no_argument, NULL, 'q'},        {"seed", required_argument, NULL, 's'},
        {"isa", required_argument, NULL, 'i'},    {"expect-best", required_argument, NULL, 'b'},
        {"inexact-fp16", no_argument, NULL, 'f'}, {0}};
    const char *only = NULL, *best = qc_kernels_for(QC_ISA_AUTO)->variant;
    const char *expected_best = best;
    self.quick = getenv("QCOLL_TEST_QUICK");
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        switch (option) {
        case 'q': self.quick = true; break;
        case 's': self.seed = strtoull(optarg, NULL, 0); break;
        case 'i': only = optarg; break;
        case 'b': expected_best = optarg; break;
        case 'f': self.inexact_fp16 = true; break;
        default: return 2;
        }
    }
    printf("dispatch picks %s\n", best);
    const bool as_expected = strcmp(best, expected_best) == 0;
    if (!as_expected) fprintf(stderr, "it should pick %s\n", expected_best);
    const int status = as_expected ? check_isas(only) : 1;
    tcdrain(STDOUT_FILENO); /* as a guest's only program, its exit stops the serial port */
    return status;
}
