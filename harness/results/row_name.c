#include "results/row_name.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/words.h"

_Static_assert(AXIS_COUNT <= 32, "row_axes.given has a bit for each axis");

#define BIT(which) (UINT32_C(1) << (which))

const struct resolved_axis resolved_axes[RESOLVED_AXES] = {
    {AXIS_CHUNK, "resolved_chunk"}, {AXIS_ALGORITHM, "resolved_algorithm"},
    {AXIS_STORE, "resolved_store"}, {AXIS_ACTIVE_WORKERS, "active_workers"},
    {AXIS_ISA, "resolved_isa"},
};

/* What Google Benchmark appends to say how it timed a row. */
static bool is_timing_suffix(const char *key) {
    static const char *const suffixes[] = {"real_time", "manual_time", "process_time",
                                           "repeats",   "min_time",    "min_warmup_time",
                                           "iterations"};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        if (!strcmp(key, suffixes[i])) return true;
    return false;
}

bool row_axes_set(row_axes *axes, axis which, const char *value, problem *why) {
    bench_case changed = axes->values;
    if (case_set_axis(&changed, which, value, why)) {
        axes->values = changed;
        if (which == AXIS_IMPL) axes->peer[0] = '\0';
    } else if (which == AXIS_IMPL && *value && strlen(value) < sizeof axes->peer) {
        for (size_t i = 0; i <= strlen(value); i++)
            axes->peer[i] = (char)tolower((unsigned char)value[i]);
    } else {
        return false;
    }
    axes->given |= BIT(which);
    return true;
}

static bool add_to_rest(row_axes *axes, const char *key, const char *value) {
    const size_t used = strlen(axes->rest), room = sizeof axes->rest - used;
    return (size_t)snprintf(axes->rest + used, room, "/%s:%s", key, value) < room;
}

/* Another program's `cast` may well have an input type, though qcoll's has none. */
static bool keep_unused_axes(row_axes *axes) {
    bench_case normal = axes->values;
    case_normalize(&normal);
    bool fits = true;
    for (axis which = 0; fits && !*axes->peer && which < AXIS_COUNT; which++) {
        if (!(axes->given & BIT(which)) || !case_compare_axis(&normal, &axes->values, which))
            continue;
        char *value = case_axis_text(&axes->values, which);
        fits = add_to_rest(axes, axis_name(which), value);
        free(value);
    }
    return fits;
}

static bool parse_segment(row_axes *axes, char *segment) {
    char *value = strchr(segment, ':');
    if (value) *value++ = '\0';
    if (is_timing_suffix(segment)) return true;
    if (!value) return false;
    const axis which = axis_find(segment);
    problem why;
    if (which != AXIS_COUNT && row_axes_set(axes, which, value, &why)) return true;
    return add_to_rest(axes, segment, value);
}

bool row_axes_parse(const char *name, row_axes *axes) {
    *axes = (row_axes){.values = case_defaults()};
    char *copy = text_printf("%s", name), *cursor = copy;
    problem why;
    bool parsed = row_axes_set(axes, AXIS_OP, strsep(&cursor, "/"), &why);
    while (parsed && cursor)
        parsed = parse_segment(axes, strsep(&cursor, "/"));
    free(copy);
    return parsed && keep_unused_axes(axes);
}

/* We cannot know which axes apply to a peer, so all count that are not at their default. */
static char *peer_key(const row_axes *axes) {
    const bench_case defaults = case_defaults();
    char *key = text_printf("%s%s", axes->peer, axes->rest);
    for (axis which = 0; which < AXIS_COUNT; which++) {
        if (which == AXIS_IMPL || !case_compare_axis(&axes->values, &defaults, which)) continue;
        char *value = case_axis_text(&axes->values, which);
        text_append(&key, "/%s:%s", axis_name(which), value);
        free(value);
    }
    return key;
}

char *row_axes_key(const row_axes *axes) {
    if (*axes->peer) return peer_key(axes);
    bench_case normal = axes->values;
    case_normalize(&normal);
    char *name = case_name(&normal), *key = text_printf("%s%s", name, axes->rest);
    free(name);
    return key;
}

bool row_axes_is_control(const row_axes *axes) {
    return !*axes->peer && (axes->values.impl == IMPL_PLAIN || axes->values.impl == IMPL_MPI);
}

bool row_axes_against_peer(const row_axes *axes, const row_axes *peer, uint32_t *differing) {
    const bench_case *theirs = &peer->values;
    if (axes->values.op != theirs->op || axes->values.elements != theirs->elements ||
        axes->values.ranks != theirs->ranks)
        return false;
    bench_case ours = axes->values;
    if (!ours.in && theirs->in) ours.in = ours.out; /* as for `unquantized` */
    *differing = 0;
    for (axis which = 0; which < AXIS_COUNT; which++) {
        if (which == AXIS_IMPL || which == AXIS_SHAPE || !(peer->given & BIT(which))) continue;
        if (case_compare_axis(&ours, theirs, which)) *differing |= BIT(which);
    }
    return true;
}
