#include "runner/margins.h"

#include <string.h>

#include "base/units.h"

/* The same byte as poison_output() puts after the output, where verification looks for it. */
enum { MARK = 0xFF };

array array_at(buffers *at, const operands *o, size_t index) {
    const bool is_input = index / 2 < (size_t)o->sources;
    tensor *t = is_input ? &at->inputs[index / 2] : &at->output;
    const qc_encoding encoding = is_input ? o->input : o->output;
    if (index % 2)
        return (array){&t->scales, qc_scale_bytes(encoding, o->group, o->elements), index,
                       is_input};
    return (array){&t->data, qc_data_bytes(encoding, o->elements), index, is_input};
}

/* As in qc_kernel_call. The caller frees it. */
static char *array_name(array a) {
    if (!a.is_input) return text_printf("%s", a.index % 2 ? "output_scales" : "output");
    return text_printf("inputs[%zu].%s", a.index / 2, a.index % 2 ? "scales" : "data");
}

bool explain_access(array a, const uint8_t *address, problem *why) {
    AUTO_FREE char *name = array_name(a);
    const ptrdiff_t offset = address - *a.start;
    if (offset >= 0 && (size_t)offset < a.bytes)
        return fail(why, "the kernel wrote to its input, at byte %td of %s", offset, name);
    return fail(why, "the kernel went %s of %s, to offset %td of its %zu byte%s",
                offset < 0 ? "before the start" : "past the end", name, offset, a.bytes,
                plural(a.bytes));
}

void margins_mark(array a, room around) {
    uint8_t *end = *a.start + a.bytes;
    memset(around.start, MARK, (size_t)(*a.start - around.start));
    memset(end, MARK, (size_t)(around.end - end));
}

static bool is_marked(array a, const uint8_t *start, const uint8_t *end, problem *why) {
    for (const uint8_t *byte = start; byte < end; byte++)
        if (*byte != MARK) return explain_access(a, byte, why);
    return true;
}

bool margins_are_intact(array a, room around, problem *why) {
    return is_marked(a, around.start, *a.start, why) &&
           is_marked(a, *a.start + a.bytes, around.end, why);
}

/* ---- The buffers that are timed ---- */

/* An arena has the arrays in their order, with at least GUARD_BYTES after each. */
static room room_after(room last, array a) {
    return (room){last.end, *a.start + a.bytes + GUARD_BYTES};
}

static uint64_t mix(uint64_t digest, uint64_t word) {
    digest = (digest ^ word) * UINT64_C(0x9E3779B97F4A7C15);
    return digest ^ digest >> 32;
}

/* The last word may reach into the margin, which must not change either. */
static uint64_t digest_of(array a) {
    uint64_t digest = 0;
    for (size_t offset = 0; offset < a.bytes; offset += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, *a.start + offset, sizeof word);
        digest = mix(digest, word);
    }
    return digest;
}

void arena_seal_make(arena_seal *seal, uint8_t *arena, buffers at, const operands *o) {
    room around = {arena, arena};
    for (size_t i = 0; i < array_count(o); i++) {
        const array a = array_at(&at, o, i);
        around = room_after(around, a);
        margins_mark(a, around);
        if (a.is_input) seal->digests[i] = digest_of(a);
    }
}

bool arena_seal_holds(const arena_seal *seal, uint8_t *arena, buffers at, const operands *o,
                      problem *why) {
    room around = {arena, arena};
    for (size_t i = 0; i < array_count(o); i++) {
        const array a = array_at(&at, o, i);
        around = room_after(around, a);
        if (!margins_are_intact(a, around, why)) return false;
        if (!a.is_input || seal->digests[i] == digest_of(a)) continue;
        AUTO_FREE char *name = array_name(a);
        return fail(why, "the kernel wrote to its input, in %s", name);
    }
    return true;
}
