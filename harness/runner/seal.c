#include "runner/seal.h"

#include <string.h>
#include <unistd.h>

#include "base/units.h"
#include "platform/random.h"

/* The byte that fills the gaps around arrays. It must equal POISON in verify.c, since
 * verify_output() checks the same bytes after the output. */
enum { MARK = 0xFF };

/* Hashes the array. Its words are hashed independently, so this is nearly as fast as a read. */
static uint64_t digest_of(const sealed_array *a) {
    uint64_t digest = 0, word;
    const uint8_t *at = a->start;
    for (; a->end - at >= (ptrdiff_t)sizeof word; at += sizeof word) {
        memcpy(&word, at, sizeof word);
        digest += qc_random_next(&(uint64_t){word ^ (uintptr_t)at});
    }
    for (; at < a->end; at++)
        digest += qc_random_next(&(uint64_t){*at ^ (uintptr_t)at << 8});
    return digest;
}

static void add_array(seal *s, uint8_t *start, size_t bytes, uint8_t *arena) {
    const uintptr_t page = (uintptr_t)getpagesize(), first = (uintptr_t)start;
    sealed_array a = {.start = start, .end = start + bytes};
    if (arena) {
        a.room = s->count ? s->arrays[s->count - 1].room_end : arena;
        a.room_end = a.end + GUARD_BYTES;
    } else {
        a.room = start - first % page;
        a.room_end = start + (qc_round_up(first + bytes, page) - first);
    }
    memset(a.room, MARK, (size_t)(a.start - a.room));
    memset(a.end, MARK, (size_t)(a.room_end - a.end));
    if (s->count < s->inputs) a.digest = digest_of(&a);
    s->arrays[s->count++] = a;
}

void seal_make(seal *s, const buffers *at, const operands *o, uint8_t *arena) {
    s->inputs = 2 * (size_t)o->sources;
    s->count = 0;
    for (int i = 0; i <= o->sources; i++) {
        const tensor t = i < o->sources ? at->inputs[i] : at->output;
        const qc_encoding encoding = i < o->sources ? o->input : o->output;
        add_array(s, t.data, qc_data_bytes(encoding, o->elements), arena);
        add_array(s, t.scales, qc_scale_bytes(encoding, o->group, o->elements), arena);
    }
}

/* Returns the name by which a user's kernel knows s->arrays[index], which is a field of its
 * qc_kernel_call argument. The caller frees the name. */
static char *array_name(const seal *s, size_t index) {
    if (index >= s->inputs) return text_printf("%s", index % 2 ? "output_scales" : "output");
    return text_printf("inputs[%zu].%s", index / 2, index % 2 ? "scales" : "data");
}

bool explain_access(const seal *s, size_t index, const uint8_t *address, problem *why) {
    const sealed_array *a = &s->arrays[index];
    AUTO_FREE char *name = array_name(s, index);
    const ptrdiff_t offset = address - a->start, bytes = a->end - a->start;
    if (offset >= 0 && offset < bytes)
        return fail(why, "the kernel wrote to its input, at byte %td of %s", offset, name);
    return fail(why, "the kernel went %s of %s, to offset %td of its %td byte%s",
                offset < 0 ? "before the start" : "past the end", name, offset, bytes,
                plural((size_t)bytes));
}

bool seal_holds(const seal *s, problem *why) {
    for (size_t i = 0; i < s->count; i++) {
        const sealed_array *a = &s->arrays[i];
        for (const uint8_t *byte = a->room; byte < a->start; byte++)
            if (*byte != MARK) return explain_access(s, i, byte, why);
        for (const uint8_t *byte = a->end; byte < a->room_end; byte++)
            if (*byte != MARK) return explain_access(s, i, byte, why);
        if (i >= s->inputs || a->digest == digest_of(a)) continue;
        AUTO_FREE char *name = array_name(s, i);
        return fail(why, "the kernel wrote to its input, in %s", name);
    }
    return true;
}
