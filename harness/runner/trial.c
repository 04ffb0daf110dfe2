/* What a user's kernel must pass before it is timed. Short calls and ordinary values come first, so
 * that a bug is reported in its simplest form. */
#include "base/units.h"
#include "data/special.h"
#include "runner/call.h"
#include "runner/guarded.h"
#include "runner/user_kernel.h"

enum { SPECIAL_GROUPS = 128 };

typedef struct trial {
    rank *self;
    operands o;
    bool special;
    wrong_elements *found;
    problem *why;
} trial;

/* Special values are slow to make and to verify, so a long call has them only at its start. */
static operands special_part(const trial *t) {
    operands o = t->o;
    o.elements = o.output_elements = qc_min(o.elements, (size_t)SPECIAL_GROUPS * o.group);
    return o;
}

static wrong_elements check_call(const trial *t, const buffers *at) {
    const tolerance allowed = {.ulps = t->self->setup->tolerance_ulps};
    if (!t->special) return find_wrong(&t->self->values, &t->o, 0, at->output, allowed);

    /* The inputs are read-only during the call, so they can serve the oracle as files would. */
    const operands part = special_part(t), *o = &part;
    rank_files files = {
        .type = qc_encodings[o->input].type, .format = t->self->c.format, .elements = o->elements};
    for (int i = 0; i < o->sources; i++) {
        files.data[i] = at->inputs[i].data;
        files.scales[i] = at->inputs[i].scales;
    }
    const inputs from = {.files = &files, .values = VALUES_FILES};
    return find_wrong(&from, o, 0, at->output, allowed);
}

static bool call_and_check(const trial *t, const guarded_buffers *g) {
    const operands *o = &t->o;
    const run_setup *setup = t->self->setup;
    const operands part = special_part(t);
    uint64_t random = setup->seed;
    for (int i = 0; i < o->sources; i++) {
        if (!t->special || part.elements < o->elements)
            inputs_fill(&t->self->values, o, i, g->at.inputs[i]);
        if (t->special) fill_special(&part, &random, !setup->tolerance_ulps, g->at.inputs[i]);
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

bool try_user_kernel(rank *self, wrong_elements *found, problem *why) {
    trial t = {.self = self, .o = self->o, .found = found, .why = why};
    const size_t group = t.o.group;
    const call_lengths own = kernel_call_lengths(&self->c);
    const size_t lengths[] = {
        1,    2,         7,        16,       31, group, group + 1, 3 * group - 1, 4 * group + 19,
        4096, 4096 + 63, own.last, own.usual};
    for (size_t i = 0; i < COUNT_OF(lengths) - (own.usual == own.last); i++)
        if (!try_length(&t, lengths[i])) return false;

    t.special = true;
    return try_length(&t, SPECIAL_GROUPS * group) && try_length(&t, group - 1) &&
           try_length(&t, own.usual);
}
