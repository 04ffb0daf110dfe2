/* What a user's kernel must pass before it is timed. Short calls and ordinary values come first, so
 * that a bug is reported in its simplest form. */
#include "base/units.h"
#include "data/special.h"
#include "runner/call.h"
#include "runner/guarded.h"
#include "runner/user_kernel.h"

enum { SPECIAL_GROUPS = 128, LONGEST_ELEMENTS = 256 << 10 };

typedef struct trial {
    rank *self;
    operands o;
    bool special;
    wrong_elements *found;
    problem *why;
} trial;

/* The inputs are read-only during the call, so they can serve the oracle as if they were files. */
static wrong_elements check_call(const trial *t, const buffers *at) {
    const operands *o = &t->o;
    rank_files files = {
        .type = qc_encodings[o->input].type, .format = t->self->c.format, .elements = o->elements};
    for (int i = 0; i < o->sources; i++) {
        files.data[i] = at->inputs[i].data;
        files.scales[i] = at->inputs[i].scales;
    }
    const inputs from = {.files = &files, .values = VALUES_FILES};
    return find_wrong(&from, o, 0, at->output, (tolerance){.ulps = t->self->setup->tolerance_ulps});
}

static bool call_and_check(const trial *t, const guarded_buffers *g) {
    const operands *o = &t->o;
    const run_setup *setup = t->self->setup;
    uint64_t random = setup->seed;
    for (int i = 0; i < o->sources; i++) {
        if (t->special)
            fill_special(o, &random, !setup->tolerance_ulps, g->at.inputs[i]);
        else
            inputs_fill(&t->self->values, o, i, g->at.inputs[i]);
    }
    poison_tensor(o, g->at.output, 0);

    AUTO_FREE char *call = text_printf("in a trial call with %zu element%s%s", o->elements,
                                       plural(o->elements), t->special ? " of special values" : "");
    if (!guarded_call(g, &t->self->user, o, t->why))
        return fail(t->why, "%s, %s", call, t->why->text);
    if (t->found->count) return true;
    *t->found = check_call(t, &g->at);
    if (t->found->count) problem_set(&t->found->first, "%s, %s", call, t->found->first.text);
    return true;
}

static bool try_length(trial *t, size_t elements) {
    const rank *self = t->self;
    const bool has_values =
        t->special || self->c.values != VALUES_FILES || elements <= self->o.elements;
    if (!has_values || !user_call_is_accepted(&self->user, elements)) return true;
    t->o.elements = t->o.output_elements = t->o.buffer_elements = elements;
    bool passed = true;
    for (guarded_end end = GUARD_START; passed && end <= GUARD_END; end++) {
        guarded_buffers g;
        passed = guarded_create(&g, &t->o, end, t->why) && call_and_check(t, &g);
        guarded_free(&g);
    }
    return passed;
}

/* Keeps what is left over after any block that a kernel is likely to have. */
static size_t shortened(size_t elements, int sources) {
    const size_t most = qc_round_up(LONGEST_ELEMENTS / (size_t)sources, BLOCK_ELEMENTS);
    return elements <= most ? elements : most + elements % BLOCK_ELEMENTS;
}

bool try_user_kernel(rank *self, wrong_elements *found, problem *why) {
    trial t = {.self = self, .o = self->o, .found = found, .why = why};
    const size_t group = t.o.group;
    const call_lengths own = kernel_call_lengths(&self->c);
    const size_t usual = shortened(own.usual, t.o.sources), last = shortened(own.last, t.o.sources);
    const size_t lengths[] = {
        1,    2,         7,    16,   31, group, group + 1, 3 * group - 1, 4 * group + 19,
        4096, 4096 + 63, last, usual};
    for (size_t i = 0; i < COUNT_OF(lengths) - (usual == last); i++)
        if (!try_length(&t, lengths[i])) return false;

    t.special = true;
    const size_t groups = SPECIAL_GROUPS * group;
    if (!user_call_is_accepted(&self->user, groups)) return try_length(&t, usual);
    return try_length(&t, groups) && try_length(&t, group - 1);
}
