/* One knob at a time, each in a race; then the stages' best meet, and the winner must beat the
 * default on fresh samples. */
#include "tune/tuner.h"

#include <math.h>
#include <stdlib.h>

#include "platform/sizes.h"

enum { MAX_FIELD = 2 * MAX_KNOB_VALUES + 2, FIXED_CHUNK = 1024, CONFIRMING_SAMPLES = 16 };

/* The entrants of one race. */
typedef struct field {
    qc_tuning tunings[MAX_FIELD];
    entrant entrants[MAX_FIELD];
    size_t count;
} field;

typedef struct search {
    test_bench *bench;
    const tune_target *target;
    qc_tuning best, best_resolved;
    qc_tuning fallback, fallback_resolved; /* `auto`, but for what the user fixed */
    field stage, finalists;
    tune_result result;
} search;

static bool is_free(const search *s, knob which) {
    const knob_values *allowed = &s->target->allowed[which];
    for (size_t i = 0; i < allowed->count; i++)
        if (!allowed->values[i]) return true;
    return !allowed->count;
}

static knob_values values_for(const search *s, knob which) {
    if (!is_free(s, which)) return s->target->allowed[which];
    qc_tuning held = s->best;
    held.algorithm = s->best_resolved.algorithm;
    return knob_ladder(&s->target->c, held, which);
}

static bool same_tuning(qc_tuning a, qc_tuning b) {
    for (knob which = 0; which < KNOB_COUNT; which++)
        if (knob_get(a, which) != knob_get(b, which)) return false;
    return true;
}

static qc_tuning fitted(const search *s, qc_tuning tuning) {
    if (!tuning.chunk_elements) return tuning;
    /* What fits the window depends on the algorithm, which must then not change with the size. */
    if (!tuning.algorithm && s->target->c.op == OP_ALL_REDUCE)
        tuning.algorithm = s->best_resolved.algorithm;
    tuning.chunk_elements =
        qc_min(tuning.chunk_elements, longest_fitting_chunk(&s->target->c, tuning.algorithm));
    return tuning;
}

static void enter(const search *s, field *into, qc_tuning tuning) {
    tuning = fitted(s, tuning);
    const bench_case c = case_with_tuning(&s->target->c, tuning);
    for (size_t i = 0; i < into->count; i++)
        if (!case_compare(&into->entrants[i].c, &c)) return;
    if (into->count == MAX_FIELD || (into->count && !s->bench->can_run(s->bench->context, &c)))
        return;
    into->tunings[into->count] = tuning;
    into->entrants[into->count++] = (entrant){.c = c};
}

/* A value that `auto` gives anyway is left to it, as the rule adapts to other sizes. */
static qc_tuning changed(const search *s, qc_tuning tuning, knob which, size_t value) {
    const bool same_as_auto =
        !knob_get(s->best, which) && value == knob_get(s->best_resolved, which);
    return same_as_auto && which != KNOB_CHUNK ? tuning : knob_set(tuning, which, value);
}

static void enter_each(search *s, qc_tuning tuning, knob which, const knob_values *list) {
    for (size_t i = 0; i < list->count; i++)
        enter(s, &s->stage, changed(s, tuning, which, list->values[i]));
}

/* Orders tied entrants: fewer cores, then fewer departures from the default, then the chunk nearest
 * to its chunk. Time has no say, so that a tie breaks the same way in every run. */
static double tie_rank(const search *s, const entrant *one) {
    const qc_tuning asked = tuning_of(&one->c);
    double rank = one->first.tuning.active_workers * 1e3;
    for (knob which = 0; which < KNOB_COUNT; which++)
        rank += 1e2 * (knob_get(asked, which) && !knob_get(s->fallback, which));
    if (!asked.chunk_elements) return rank;
    return rank +
           fabs(log2((double)asked.chunk_elements / (double)s->fallback_resolved.chunk_elements));
}

static size_t preferred_of_ties(const search *s, const field *raced, const entrant *fastest) {
    const entrant *preferred = NULL;
    for (const entrant *one = raced->entrants; one < raced->entrants + raced->count; one++)
        if (one->loss <= TIE_MARGIN && (!preferred || tie_rank(s, one) < tie_rank(s, preferred)))
            preferred = one;
    return (size_t)((preferred ? preferred : fastest) - raced->entrants);
}

static void begin_stage(search *s) {
    s->stage.count = 0;
    enter(s, &s->stage, s->best);
}

/* Returns false if there was no race. */
static bool finish_stage(search *s, time_slot slot) {
    if (s->stage.count < 2 || slot_is_over(s->bench, slot)) return false;
    const entrant *fastest = run_race(s->bench, s->stage.entrants, s->stage.count, slot);
    if (s->bench->stopped) return false;
    s->best = s->stage.tunings[fastest - s->stage.entrants];
    s->best_resolved = fastest->first.tuning;
    enter(s, &s->finalists, s->stage.tunings[preferred_of_ties(s, &s->stage, fastest)]);
    enter(s, &s->finalists, s->best);
    return true;
}

static void search_workers_and_algorithm(search *s, qc_tuning hint, time_slot slot) {
    begin_stage(s);
    const knob_values workers = values_for(s, KNOB_WORKERS),
                      algorithms = values_for(s, KNOB_ALGORITHM);
    for (size_t i = 0; i < algorithms.count; i++)
        enter_each(s, changed(s, s->best, KNOB_ALGORITHM, algorithms.values[i]), KNOB_WORKERS,
                   &workers);
    for (knob which = 0; which < KNOB_COUNT; which++)
        if (!is_free(s, which)) hint = knob_set(hint, which, knob_get(s->best, which));
    enter(s, &s->stage, hint);
    finish_stage(s, slot);
}

static bool search_knob(search *s, knob which, time_slot slot) {
    begin_stage(s);
    const knob_values values = values_for(s, which);
    enter_each(s, s->best, which, &values);
    return finish_stage(s, slot);
}

/* The unbroken run of good chunks around the best one. */
static void note_good_range(search *s) {
    const size_t best = s->best_resolved.chunk_elements;
    const entrant *first = s->stage.entrants, *end = first + s->stage.count;
    size_t bad_below = 0, bad_above = SIZE_MAX, rounds = 0;
    for (const entrant *one = first; one < end; one++) {
        const size_t chunk = one->first.tuning.chunk_elements;
        rounds = qc_max(rounds, one->count);
        if (!one->count || one->loss <= GOOD_MARGIN) continue;
        if (chunk < best) bad_below = qc_max(bad_below, chunk);
        if (chunk > best) bad_above = qc_min(bad_above, chunk);
    }
    if (rounds < 2) return; /* single samples tell nothing this fine */
    s->result.good_from = s->result.good_to = best;
    for (const entrant *one = first; one < end; one++) {
        const size_t chunk = one->first.tuning.chunk_elements;
        if (!one->count || chunk <= bad_below || chunk >= bad_above) continue;
        s->result.good_from = qc_min(s->result.good_from, chunk);
        s->result.good_to = qc_max(s->result.good_to, chunk);
    }
}

/* The knobs are not independent, so the others get a second look beside the tuned chunk. */
static void search_neighbours(search *s, time_slot slot) {
    begin_stage(s);
    for (knob which = KNOB_WORKERS; which < KNOB_COUNT; which++) {
        const knob_values values =
            which == KNOB_WORKERS && is_free(s, which)
                ? workers_around(&s->target->c, s->best_resolved.active_workers)
                : values_for(s, which);
        enter_each(s, s->best, which, &values);
    }
    finish_stage(s, slot);
}

/* Returns the challenger of the default, which may be the default itself. */
static qc_tuning run_final(search *s, time_slot slot) {
    field *final = &s->finalists;
    if (final->count < 2 || slot_is_over(s->bench, slot)) return s->best;
    const entrant *fastest = run_race(s->bench, final->entrants, final->count, slot);
    const size_t preferred = preferred_of_ties(s, final, fastest);
    for (size_t i = 0; i < final->count; i++)
        s->result.ties +=
            final->entrants[i].loss <= TIE_MARGIN &&
            !same_tuning(final->entrants[i].first.tuning, final->entrants[preferred].first.tuning);
    return final->tunings[preferred];
}

static tune_outcome judge(const entrant *challenger, const entrant *fallback) {
    if (challenger->count < LEAST_CONFIRMING_ROUNDS || fallback->count < LEAST_CONFIRMING_ROUNDS)
        return TUNE_UNCONFIRMED;
    if (same_tuning(challenger->first.tuning, fallback->first.tuning)) return TUNE_DEFAULT;
    const estimate gain = entrant_gain(challenger, fallback);
    if (gain_is_real(gain)) return TUNE_FASTER;
    const bool fewer_cores =
        challenger->first.tuning.active_workers < fallback->first.tuning.active_workers;
    return fewer_cores && gain.value > -TIE_MARGIN ? TUNE_FEWER_CORES : TUNE_DEFAULT;
}

/* The entrant for a case, added to the stage if it is new there. */
static const entrant *entrant_for(search *s, bench_case c) {
    field *stage = &s->stage;
    for (size_t i = 0; i < stage->count; i++)
        if (!case_compare(&stage->entrants[i].c, &c)) return &stage->entrants[i];
    stage->entrants[stage->count] = (entrant){.c = c};
    return &stage->entrants[stage->count++];
}

static void confirm(search *s, qc_tuning tuning, time_slot slot) {
    const bench_case *c = &s->target->c;
    s->stage.count = 0;
    const entrant *fallback = entrant_for(s, case_with_tuning(c, s->fallback));
    const entrant *challenger = entrant_for(s, case_with_tuning(c, tuning));
    const size_t rivals = s->stage.count;
    const entrant *yardsticks[YARDSTICK_COUNT];
    for (yardstick which = 0; which < YARDSTICK_COUNT; which++) {
        static const int64_t chunks[] = {CHUNK_AUTO, CHUNK_DYNAMIC, FIXED_CHUNK};
        bench_case plain = case_with_tuning(c, (qc_tuning){0});
        plain.chunk = chunks[which];
        yardsticks[which] = entrant_for(s, plain);
    }
    run_confirmation(s->bench, s->stage.entrants, s->stage.count,
                     part_of(s->bench, slot, rivals > 1 ? 0.5 : 1));
    extend_confirmation(s->bench, s->stage.entrants, rivals, slot);
    if (s->bench->stopped) return;

    tune_result *result = &s->result;
    result->outcome = judge(challenger, fallback);
    const bool wins = result->outcome == TUNE_FASTER || result->outcome == TUNE_FEWER_CORES;
    const entrant *chosen = wins ? challenger : fallback;
    result->tuning = wins ? tuning : s->fallback;
    result->resolved = chosen->first.tuning;
    result->isa = chosen->first.isa;
    result->seconds = entrant_seconds(chosen);
    for (yardstick which = 0; which < YARDSTICK_COUNT; which++)
        result->gains[which] = exp(entrant_gain(chosen, yardsticks[which]).value);
}

/* Returns the challenger. Each share is of what is left, so spare time goes to later stages. */
static qc_tuning run_stages(search *s, qc_tuning hint, time_slot slot) {
    const test_bench *bench = s->bench;
    const bool many_workers = s->target->c.workers > 1;
    search_workers_and_algorithm(s, hint, part_of(bench, slot, many_workers ? 0.3 : 0.12));
    search_knob(s, KNOB_STORE, part_of(bench, slot, 0.15));
    if (search_knob(s, KNOB_CHUNK, part_of(bench, slot, 0.55))) note_good_range(s);
    search_neighbours(s, part_of(bench, slot, many_workers ? 0.6 : 0.45));
    return run_final(s, slot);
}

/* A search that leaves no time to confirm is wasted, so slow samples shift time to that. */
static double search_share(const test_bench *bench, const entrant *probe, time_slot slot) {
    const double seconds_left = slot.end_seconds - bench->now_seconds(bench->context);
    const double needed = CONFIRMING_SAMPLES * probe->cost_seconds / fmax(seconds_left, 1e-9);
    return 1 - fmin(fmax(needed, 0.3), 0.6);
}

tune_result tune_case(test_bench *bench, const tune_target *target, qc_tuning hint,
                      time_slot slot) {
    search *s = allocate(1, sizeof *s);
    s->bench = bench;
    s->target = target;
    for (knob which = 0; which < KNOB_COUNT; which++)
        if (!is_free(s, which))
            s->fallback = knob_set(s->fallback, which, target->allowed[which].values[0]);

    entrant probe = {.c = case_with_tuning(&target->c, fitted(s, s->fallback))};
    if (time_entrant(bench, &probe, slot)) {
        s->best_resolved = s->fallback_resolved = probe.first.tuning;
        s->best = s->fallback = fitted(s, s->fallback);
        enter(s, &s->finalists, s->fallback);
        confirm(s, run_stages(s, hint, part_of(bench, slot, search_share(bench, &probe, slot))),
                slot);
    }
    const tune_result result = s->result;
    free(s);
    return result;
}
