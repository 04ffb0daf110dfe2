#include "compare.h"

#include <inttypes.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/mman.h>

#include <cmocka.h>

#include "format/codec.h"
#include "platform/random.h"
#include "simd/float_mode.h"

enum {
    GUARD_BYTES = 1 << 16, /* a multiple of every page size */
    ROOM_BYTES = 4 * MOST_ELEMENTS + GUARD_BYTES,
    CANARY_BYTES = 128,
    CANARY = 0xA5,
    OUTPUT_ROOM = 2 * QC_MAX_RANKS, /* after the data and the scales of each input */
    SCALES_ROOM,
    ROOMS,
};

typedef struct buffer {
    uint8_t *start;
    size_t bytes, canaries_before, canaries_after;
} buffer;

static uint8_t expected[4 * MOST_ELEMENTS], expected_scales[MOST_ELEMENTS / 8];
static char call_text[256];

static uint8_t *guarded_room(int index) {
    static uint8_t *rooms[ROOMS];
    if (!rooms[index]) {
        uint8_t *map =
            mmap(NULL, ROOM_BYTES + 2 * GUARD_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        assert_ptr_not_equal(map, MAP_FAILED);
        rooms[index] = map + GUARD_BYTES;
        assert_int_equal(mprotect(rooms[index], ROOM_BYTES, PROT_READ | PROT_WRITE), 0);
    }
    return rooms[index];
}

/* A copy of `contents`, or canaries if that is NULL. */
static buffer place(comparison *self, int room, const void *contents, size_t bytes) {
    const size_t offsets[] = {0, ROOM_BYTES - bytes, 16 * qc_random_below(&self->random, 8),
                              qc_random_below(&self->random, CANARY_BYTES)};
    const size_t offset = offsets[self->ends_aligned ? 1 : qc_random_below(&self->random, 4)];
    const size_t after = ROOM_BYTES - bytes - offset;
    const buffer placed = {guarded_room(room) + offset, bytes,
                           offset < CANARY_BYTES ? offset : CANARY_BYTES,
                           after < CANARY_BYTES ? after : CANARY_BYTES};
    memset(placed.start - placed.canaries_before, CANARY,
           placed.canaries_before + bytes + placed.canaries_after);
    if (contents) memcpy(placed.start, contents, bytes);
    return placed;
}

/* Flush-to-zero, each other rounding mode, and what else a caller may have switched on. */
#ifdef __x86_64__
static const qc_float_mode modes[] = {0x1F80, 0x1F80, 0x9FC0, 0x3F80, 0x5F80, 0xFFC0, 0x0000};
#else
static const qc_float_mode modes[] = {0, 0, 1 << 24, 1 << 22, 2 << 22, 7 << 22, 3 << 25};
#endif

typedef struct setting {
    unsigned hints;
    qc_float_mode mode;
} setting;

/* A power of two from `least` to `most`, or half of the time 0. */
static int random_size(comparison *self, int least, int most) {
    if (qc_random_below(&self->random, 2)) return 0;
    return least << qc_random_below(&self->random, (uint64_t)__builtin_ctz(most / least) + 1);
}

static unsigned random_hints(comparison *self) {
    qc_blocking sizes;
    sizes.prefetch_bytes = random_size(self, QC_MIN_PREFETCH / 2, QC_MAX_PREFETCH);
    if (sizes.prefetch_bytes == QC_MIN_PREFETCH / 2) sizes.prefetch_bytes = QC_PREFETCH_OFF;
    sizes.block_elements = random_size(self, QC_MIN_BLOCK, QC_MAX_BLOCK);
    return (unsigned)qc_random_below(&self->random, 4) | qc_blocking_hints(sizes);
}

__attribute__((format(printf, 3, 4))) static setting begin_call(comparison *self, const buffer *out,
                                                                const char *format, ...) {
    const unsigned hints = random_hints(self);
    const qc_float_mode mode = modes[qc_random_below(&self->random, sizeof modes / sizeof *modes)];
    const int length = snprintf(
        call_text, sizeof call_text,
        "--seed %" PRIu64 ", %s, hints %u, mode %#x, output at +%u: ", self->seed,
        self->kernels->variant, hints, (unsigned)mode, (unsigned)((uintptr_t)out->start % 64));
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(call_text + length, sizeof call_text - (size_t)length, format, arguments);
    va_end(arguments);
    qc_set_float_mode(mode);
    return (setting){hints, qc_get_float_mode()};
}

static void end_call(setting before) {
    const qc_float_mode after = qc_get_float_mode();
    qc_set_float_mode(QC_DEFAULT_MODE);
    qc_stream_fence();
    if ((after ^ before.mode) & QC_MODE_BITS) fail_msg("%s: the mode was not restored", call_text);
}

static void expect_canaries(const buffer *out) {
    for (size_t i = 1; i <= out->canaries_before; i++)
        if (*(out->start - i) != CANARY) fail_msg("%s: wrote before the start", call_text);
    for (size_t i = 0; i < out->canaries_after; i++)
        if (out->start[out->bytes + i] != CANARY) fail_msg("%s: wrote past the end", call_text);
}

static void expect_bytes(const buffer *out, const uint8_t *wanted, const char *what) {
    expect_canaries(out);
    if (!memcmp(out->start, wanted, out->bytes)) return;
    size_t i = 0;
    while (out->start[i] == wanted[i])
        i++;
    fail_msg("%s: byte %zu of the %s is %#x, not %#x", call_text, i, what, out->start[i],
             wanted[i]);
}

static void expect_floats(const comparison *self, const buffer *out, qc_type type) {
    expect_canaries(out);
    if (!memcmp(out->start, expected, out->bytes)) return;
    for (size_t i = 0; i < out->bytes / qc_type_bytes(type, 1); i++) {
        const double got = qc_load_real(out->start, type, i);
        const double wanted = qc_load_real(expected, type, i);
        if (got == wanted ? !signbit(got) == !signbit(wanted) : isnan(got) && isnan(wanted))
            continue;
        if (self->inexact_fp16 && type == QC_FP16 &&
            qc_fp16_bits((float)got) == qc_fp16_bits((float)wanted) + 1)
            continue;
        fail_msg("%s: element %zu is %a, not %a", call_text, i, got, wanted);
    }
}

void compare_copy(comparison *self, const void *in, size_t bytes) {
    const buffer source = place(self, 0, in, bytes), out = place(self, OUTPUT_ROOM, NULL, bytes);
    const setting call = begin_call(self, &out, "copy of %zu bytes", bytes);
    self->kernels->copy(out.start, source.start, bytes, call.hints);
    end_call(call);
    expect_bytes(&out, in, "copy");
}

void compare_cast(comparison *self, qc_type out_type, const void *in, size_t elements) {
    qc_kernels_for(QC_ISA_SCALAR)->cast[out_type](expected, in, elements, 0);
    const buffer source = place(self, 0, in, 4 * elements);
    const buffer out = place(self, OUTPUT_ROOM, NULL, elements * qc_float_bytes(out_type));
    const setting call =
        begin_call(self, &out, "cast of %zu to %s", elements, qc_type_names[out_type]);
    self->kernels->cast[out_type](out.start, (const void *)source.start, elements, call.hints);
    end_call(call);
    expect_floats(self, &out, out_type);
}

void compare_reduce(comparison *self, qc_encoding encoding, qc_type out_type,
                    const qc_source *inputs, int input_count, size_t elements, uint32_t group) {
    const qc_coding coding = {encoding, group, QC_MX_CEIL};
    compare_formula(self, &coding, out_type, inputs, input_count, (qc_formula){0}, elements);
}

void compare_formula(comparison *self, const qc_coding *coding, qc_type out_type,
                     const qc_source *inputs, int input_count, qc_formula formula,
                     size_t elements) {
    const qc_encoding encoding = coding->encoding;
    const uint32_t group = coding->group;
    qc_reduce(qc_kernels_for(QC_ISA_SCALAR), coding, expected, out_type, inputs, input_count,
              formula, elements, 0);
    buffer out = place(self, OUTPUT_ROOM, NULL, qc_type_bytes(out_type, elements));
    const bool may_overwrite = qc_encodings[encoding].type == out_type;
    const int overwritten = (int)qc_random_below(&self->random, 2 * (size_t)input_count);
    const size_t scale_bytes = qc_scale_bytes(encoding, group, elements);
    qc_source placed[QC_MAX_RANKS];
    for (int i = 0; i < input_count; i++) {
        const buffer data = place(self, 2 * i, inputs[i].data, qc_data_bytes(encoding, elements));
        placed[i].data = data.start;
        placed[i].scales =
            scale_bytes ? place(self, 2 * i + 1, inputs[i].scales, scale_bytes).start : NULL;
        if (may_overwrite && i == overwritten) out = data;
    }
    const setting call = begin_call(self, &out, "reduction %d of %d x %zu %s in groups of %u to %s",
                                    formula.reduction, input_count, elements,
                                    qc_encodings[encoding].name, group, qc_type_names[out_type]);
    qc_reduce(self->kernels, coding, out.start, out_type, placed, input_count, formula, elements,
              call.hints);
    end_call(call);
    if (qc_is_integer(out_type))
        expect_bytes(&out, expected, "output");
    else
        expect_floats(self, &out, out_type);
}

void compare_quantize(comparison *self, qc_encoding encoding, qc_type in_type, const void *in,
                      size_t elements, uint32_t group, qc_mx_rule rule) {
    qc_kernels_for(QC_ISA_SCALAR)
        ->quantize[encoding][in_type](expected, expected_scales, in, elements, group, rule, 0);
    const buffer source = place(self, 0, in, elements * qc_float_bytes(in_type));
    const buffer codes = place(self, OUTPUT_ROOM, NULL, qc_data_bytes(encoding, elements));
    const buffer scales = place(self, SCALES_ROOM, NULL, qc_scale_bytes(encoding, group, elements));
    const setting call = begin_call(self, &codes, "quantize of %zu %s to %s in groups of %u, %s",
                                    elements, qc_type_names[in_type], qc_encodings[encoding].name,
                                    group, qc_mx_rule_names[rule]);
    self->kernels->quantize[encoding][in_type](codes.start, scales.start, source.start, elements,
                                               group, rule, call.hints);
    end_call(call);
    expect_bytes(&scales, expected_scales, "scales");
    expect_bytes(&codes, expected, "codes");
}

/* ---- A step of a hand-over ---- */

enum { SCALES_OFFSET = 4 * MOST_IN_STEP, PART_BYTES = SCALES_OFFSET + MOST_IN_STEP / 8 + 64 };

static const uint8_t *stretch_of(comparison *self, const uint8_t *floats) {
    return floats + 4 * qc_random_below(&self->random, (MOST_ELEMENTS - MOST_IN_STEP) / 2);
}

/* Floats as the oracle sends them. */
static qc_source fill_part(uint8_t *part, const qc_hand_over_step *x, const void *in,
                           size_t elements) {
    if (qc_needs_quantizing(&x->sent, x->input_type))
        qc_kernels_for(QC_ISA_SCALAR)
            ->quantize[x->sent.encoding][x->input_type](part, part + SCALES_OFFSET, in, elements,
                                                        x->sent.group, x->sent.mx_rule, 0);
    else
        memcpy(part, in, qc_type_bytes(x->input_type, elements));
    return (qc_source){part, part + SCALES_OFFSET};
}

static buffer bare(uint8_t *start, size_t bytes) {
    return (buffer){.start = start, .bytes = bytes};
}

void compare_step(comparison *self, qc_hand_over_step x, const void *floats) {
    static _Alignas(64) uint8_t parts[MOST_SLOTS + 1][PART_BYTES], results[MOST_SLOTS][PART_BYTES];
    const size_t in_bytes = qc_type_bytes(x.input_type, 1), bytes = qc_type_bytes(x.output_type, 1);
    const qc_encoding sent = x.sent.encoding;
    qc_step_slots slots[MOST_SLOTS];
    buffer collected[MOST_SLOTS];
    const uint8_t *their_results[MOST_SLOTS];
    qc_source summed[MOST_SLOTS + 1];
    for (int i = 0; i < x.slot_count; i++) {
        qc_step_slots *each = memcpy(&slots[i], &x.slots[i], sizeof *slots);
        each->part = parts[i];
        summed[i + (i >= x.parts_before_input)] =
            fill_part(parts[i], &x, stretch_of(self, floats), x.count);
        their_results[i] = stretch_of(self, floats);
        each->results =
            memcpy(x.sums ? results[i] : parts[i], their_results[i], each->collected_count * bytes);
        each->offered.data =
            place(self, 1 + 2 * i, stretch_of(self, floats), each->offered_count * in_bytes).start;
        collected[i] = place(self, 2 + 2 * i, NULL, each->collected_count * bytes);
        each->collected = collected[i].start;
    }
    const buffer own = place(self, 0, stretch_of(self, floats), x.count * in_bytes);
    const bool in_place = x.input_type == x.output_type && qc_random_below(&self->random, 2);
    const buffer out = in_place ? own : place(self, OUTPUT_ROOM, NULL, x.count * bytes);
    summed[x.parts_before_input] = fill_part(parts[MOST_SLOTS], &x, own.start, x.count);
    if (x.sums)
        qc_kernels_for(QC_ISA_SCALAR)
            ->reduce[sent][x.output_type](expected, summed, x.slot_count + 1, x.count, x.sent.group,
                                          0);
    else
        memcpy(expected, own.start, out.bytes);

    x.slots = slots, x.input.data = own.start, x.output = out.start;
    x.scales_offset = SCALES_OFFSET;
    const setting call =
        begin_call(self, &out, "step of %zu %s as %s in groups of %u, term %d of %d", x.count,
                   qc_type_names[x.input_type], qc_encodings[sent].name, x.sent.group,
                   x.parts_before_input, x.slot_count + 1);
    x.hints = call.hints;
    qc_prefetch_step(&x);
    qc_run_step(self->kernels, &x);
    end_call(call);

    x.sums ? expect_floats(self, &out, x.output_type) : expect_bytes(&out, expected, "copy");
    for (int i = 0; i < x.slot_count; i++) {
        const size_t offered = slots[i].offered_count;
        const qc_source due = fill_part(parts[MOST_SLOTS], &x, slots[i].offered.data, offered);
        const buffer relayed = bare(results[i], x.relays ? out.bytes : 0);
        const buffer codes = bare(parts[i], qc_data_bytes(sent, offered));
        const buffer scales =
            bare(parts[i] + SCALES_OFFSET, qc_scale_bytes(sent, x.sent.group, offered));
        expect_bytes(&collected[i], their_results[i], "collected results");
        expect_bytes(&relayed, out.start, "relayed results");
        expect_bytes(&scales, due.scales, "offered scales");
        expect_bytes(&codes, due.data, "offered codes");
    }
}
