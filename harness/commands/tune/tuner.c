/* The search goes in steps, each of which varies one or two knobs and keeps the fastest. Then the
 * best of all steps are timed together, and the winner must beat the default on fresh samples. */
#include "commands/tune/tuner.h"

#include <math.h>

#include "platform/sizes.h"

enum { MAX_CANDIDATES = 2 * MAX_KNOB_VALUES + 2, FIXED_CHUNK = 1024, CONFIRMING_SAMPLES = 16 };

/* Candidates that are timed together. */
typedef struct candidate_list {
    qc_tuning tunings[MAX_CANDIDATES];
    candidate candidates[MAX_CANDIDATES];
    size_t count;
} candidate_list;

typedef struct search {
    test_bench *bench;
    const tune_target *target;
    qc_tuning best, best_resolved;         /* as asked for, and what the library made of `auto` */
    qc_tuning fallback, fallback_resolved; /* `auto`, but for what the user fixed */
    candidate_list step, finalists;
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
    return knob_range(&s->target->c, held, which);
}

static bool same_tuning(qc_tuning a, qc_tuning b) {
    for (knob which = 0; which < KNOB_COUNT; which++)
        if (knob_get(a, which) != knob_get(b, which)) return false;
    return true;
}

/* With a chunk that fits the window. */
static qc_tuning fitted(const search *s, qc_tuning tuning) {
    if (!tuning.chunk_elements) return tuning;
    /* What fits the window depends on the algorithm, which must then not change with the size. */
    if (!tuning.algorithm && case_has_axis(&s->target->c, AXIS_ALGORITHM))
        tuning.algorithm = s->best_resolved.algorithm;
    tuning.chunk_elements =
        qc_min(tuning.chunk_elements, longest_fitting_chunk(&s->target->c, tuning.algorithm));
    return tuning;
}

/* Returns the one that is there already, if any. */
static candidate *add_case(candidate_list *list, bench_case c, qc_tuning tuning) {
    for (size_t i = 0; i < list->count; i++)
        if (!case_compare(&list->candidates[i].c, &c)) return &list->candidates[i];
    list->tunings[list->count] = tuning;
    list->candidates[list->count] = (candidate){.c = c};
    return &list->candidates[list->count++];
}

static void add(const search *s, candidate_list *list, qc_tuning tuning) {
    tuning = fitted(s, tuning);
    const bench_case c = case_with_tuning(&s->target->c, tuning);
    if (list->count < MAX_CANDIDATES && (!list->count || s->bench->can_run(s->bench->context, &c)))
        add_case(list, c, tuning);
}

/* A value that `auto` gives anyway is left to it, as the rule adapts to other sizes. */
static qc_tuning changed(const search *s, qc_tuning tuning, knob which, size_t value) {
    const bool same_as_auto =
        !knob_get(s->best, which) && value == knob_get(s->best_resolved, which);
    return same_as_auto && which != KNOB_CHUNK ? tuning : knob_set(tuning, which, value);
}

static void add_each(search *s, qc_tuning tuning, knob which, const knob_values *list) {
    for (size_t i = 0; i < list->count; i++)
        add(s, &s->step, changed(s, tuning, which, list->values[i]));
}

/* Orders tied candidates: fewer cores, then fewer departures from the default, then the chunk
 * nearest to its chunk. Time has no say, so that a tie breaks the same way in every run. */
static double tie_rank(const search *s, const candidate *one) {
    const qc_tuning asked = tuning_of(&one->c);
    double rank = one->first.tuning.active_workers * 1e3;
    for (knob which = 0; which < KNOB_COUNT; which++)
        rank += 1e2 * (knob_get(asked, which) && !knob_get(s->fallback, which));
    if (!asked.chunk_elements) return rank;
    return rank +
           fabs(log2((double)asked.chunk_elements / (double)s->fallback_resolved.chunk_elements));
}

static size_t preferred_of_ties(const search *s, const candidate_list *timed,
                                const candidate *fastest) {
    const candidate *preferred = NULL;
    FOR_EACH (one, timed->candidates, timed->count)
        if (one->loss <= TIE_MARGIN && (!preferred || tie_rank(s, one) < tie_rank(s, preferred)))
            preferred = one;
    return (size_t)((preferred ? preferred : fastest) - timed->candidates);
}

static void begin_step(search *s) {
    s->step.count = 0;
    add(s, &s->step, s->best);
}

/* False if nothing was timed. */
static bool finish_step(search *s, time_limit limit) {
    if (s->step.count < 2 || time_is_up(s->bench, limit)) return false;
    const candidate *fastest = find_fastest(s->bench, s->step.candidates, s->step.count, limit);
    if (s->bench->stopped) return false;
    s->best = s->step.tunings[fastest - s->step.candidates];
    s->best_resolved = fastest->first.tuning;
    add(s, &s->finalists, s->step.tunings[preferred_of_ties(s, &s->step, fastest)]);
    add(s, &s->finalists, s->best);
    return true;
}

static void search_workers_and_algorithm(search *s, qc_tuning hint, time_limit limit) {
    begin_step(s);
    const knob_values workers = values_for(s, KNOB_WORKERS),
                      algorithms = values_for(s, KNOB_ALGORITHM);
    for (size_t i = 0; i < algorithms.count; i++)
        add_each(s, changed(s, s->best, KNOB_ALGORITHM, algorithms.values[i]), KNOB_WORKERS,
                 &workers);
    for (knob which = 0; which < KNOB_COUNT; which++)
        if (!is_free(s, which)) hint = knob_set(hint, which, knob_get(s->best, which));
    add(s, &s->step, hint);
    finish_step(s, limit);
}

static bool search_knob(search *s, knob which, time_limit limit) {
    begin_step(s);
    const knob_values values = values_for(s, which);
    add_each(s, s->best, which, &values);
    return finish_step(s, limit);
}

/* The unbroken run of good chunks around the best one. */
static void note_good_range(search *s) {
    const size_t best = s->best_resolved.chunk_elements;
    const candidate *first = s->step.candidates, *end = first + s->step.count;
    size_t bad_below = 0, bad_above = SIZE_MAX, rounds = 0;
    for (const candidate *one = first; one < end; one++) {
        const size_t chunk = one->first.tuning.chunk_elements;
        rounds = qc_max(rounds, one->count);
        if (!one->count || !one->dropped || one->loss <= GOOD_MARGIN) continue;
        if (chunk < best) bad_below = qc_max(bad_below, chunk);
        if (chunk > best) bad_above = qc_min(bad_above, chunk);
    }
    if (rounds < 2) return; /* single samples tell nothing this fine */
    s->result.good_from = s->result.good_to = best;
    for (const candidate *one = first; one < end; one++) {
        const size_t chunk = one->first.tuning.chunk_elements;
        if (!one->count || chunk <= bad_below || chunk >= bad_above) continue;
        s->result.good_from = qc_min(s->result.good_from, chunk);
        s->result.good_to = qc_max(s->result.good_to, chunk);
    }
}

/* The chunk was tuned for one algorithm, and the others may want a shorter or a longer one. */
static void add_rival_algorithms(search *s) {
    const knob_values algorithms = values_for(s, KNOB_ALGORITHM);
    const size_t chunk = s->best_resolved.chunk_elements;
    for (size_t i = 0; is_free(s, KNOB_CHUNK) && i < algorithms.count; i++) {
        if (!algorithms.values[i] || algorithms.values[i] == s->best_resolved.algorithm) continue;
        const qc_tuning rival = knob_set(s->best, KNOB_ALGORITHM, algorithms.values[i]);
        add(s, &s->step, knob_set(rival, KNOB_CHUNK, chunk / 2));
        add(s, &s->step, knob_set(rival, KNOB_CHUNK, chunk * 2));
    }
}

/* The knobs are not independent, so the others get a second look beside the tuned chunk. */
static void search_neighbours(search *s, time_limit limit) {
    begin_step(s);
    for (knob which = KNOB_WORKERS; which < KNOB_COUNT; which++) {
        const knob_values values =
            which == KNOB_WORKERS && is_free(s, which)
                ? workers_around(&s->target->c, s->best_resolved.active_workers)
                : values_for(s, which);
        add_each(s, s->best, which, &values);
    }
    add_rival_algorithms(s);
    finish_step(s, limit);
}

/* Returns the winner, which may be the default. */
static qc_tuning run_final(search *s, time_limit limit) {
    candidate_list *final = &s->finalists;
    if (final->count < 2 || time_is_up(s->bench, limit)) return s->best;
    const candidate *fastest = find_fastest(s->bench, final->candidates, final->count, limit);
    const size_t preferred = preferred_of_ties(s, final, fastest);
    for (size_t i = 0; i < final->count; i++)
        s->result.ties += final->candidates[i].loss <= TIE_MARGIN &&
                          !same_tuning(final->candidates[i].first.tuning,
                                       final->candidates[preferred].first.tuning);
    return final->tunings[preferred];
}

static tune_outcome judge(const candidate *winner, const candidate *fallback) {
    if (winner->count < LEAST_CONFIRMING_ROUNDS || fallback->count < LEAST_CONFIRMING_ROUNDS)
        return TUNE_UNCONFIRMED;
    if (same_tuning(winner->first.tuning, fallback->first.tuning)) return TUNE_DEFAULT;
    if (is_confirmed_faster(winner, fallback)) return TUNE_FASTER;
    const estimate gain = candidate_gain(winner, fallback);
    const bool fewer_cores =
        winner->first.tuning.active_workers < fallback->first.tuning.active_workers;
    return fewer_cores && gain.value > -TIE_MARGIN ? TUNE_FEWER_CORES : TUNE_DEFAULT;
}

static void confirm(search *s, qc_tuning tuning, time_limit limit) {
    const bench_case *c = &s->target->c;
    s->step.count = 0;
    const candidate *fallback = add_case(&s->step, case_with_tuning(c, s->fallback), s->fallback);
    const candidate *winner = add_case(&s->step, case_with_tuning(c, tuning), tuning);
    const size_t contenders = s->step.count;
    const candidate *untuned[UNTUNED_COUNT];
    for (untuned_chunk which = 0; which < UNTUNED_COUNT; which++) {
        static const int64_t chunks[] = {CHUNK_AUTO, CHUNK_DYNAMIC, FIXED_CHUNK};
        bench_case plain = case_with_tuning(c, (qc_tuning){0});
        plain.chunk = chunks[which];
        untuned[which] = add_case(&s->step, plain, (qc_tuning){0});
    }
    run_confirmation(s->bench, s->step.candidates, s->step.count,
                     part_of(s->bench, limit, contenders > 1 ? 0.5 : 1));
    extend_confirmation(s->bench, s->step.candidates, contenders, limit);
    if (s->bench->stopped) return;

    tune_result *result = &s->result;
    result->shared_cpus = fallback->first.shared_cpus;
    result->outcome = judge(winner, fallback);
    const bool wins = result->outcome == TUNE_FASTER || result->outcome == TUNE_FEWER_CORES;
    const candidate *chosen = wins ? winner : fallback;
    result->tuning = wins ? tuning : s->fallback;
    result->resolved = chosen->first.tuning;
    result->isa = chosen->first.isa;
    result->seconds = candidate_seconds(chosen);
    result->gain = exp(candidate_gain(chosen, fallback).value);
    for (untuned_chunk which = 0; which < UNTUNED_COUNT; which++) {
        const row_pair pair = candidate_against(untuned[which], chosen, TIE_MARGIN);
        result->gains[which] = pair.ratio;
        result->verdicts[which] = result->shared_cpus ? INCONCLUSIVE : pair.verdict;
    }
}

/* Returns the winner. Each share is of what is left, so spare time goes to later steps. */
static qc_tuning run_steps(search *s, qc_tuning hint, time_limit limit) {
    const test_bench *bench = s->bench;
    const bool many_workers = s->target->c.workers > 1;
    search_workers_and_algorithm(s, hint, part_of(bench, limit, many_workers ? 0.3 : 0.12));
    search_knob(s, KNOB_STORE, part_of(bench, limit, 0.15));
    if (search_knob(s, KNOB_CHUNK, part_of(bench, limit, 0.55))) note_good_range(s);
    search_neighbours(s, part_of(bench, limit, many_workers ? 0.6 : 0.45));
    return run_final(s, limit);
}

/* A search that leaves no time to confirm is wasted, so slow samples shift time to that. */
static double search_share(const test_bench *bench, const candidate *probe, time_limit limit) {
    const double seconds_left = limit.end_seconds - bench_now(bench);
    const double needed = CONFIRMING_SAMPLES * probe->cost_seconds / fmax(seconds_left, 1e-9);
    return 1 - fmin(fmax(needed, 0.3), 0.6);
}

tune_result tune_case(test_bench *bench, const tune_target *target, qc_tuning hint,
                      time_limit limit) {
    AUTO_FREE search *s = allocate(1, sizeof *s);
    s->bench = bench;
    s->target = target;
    for (knob which = 0; which < KNOB_COUNT; which++)
        if (!is_free(s, which))
            s->fallback = knob_set(s->fallback, which, target->allowed[which].values[0]);

    candidate probe = {.c = case_with_tuning(&target->c, fitted(s, s->fallback))};
    if (time_candidate(bench, &probe, limit)) {
        s->best_resolved = s->fallback_resolved = probe.first.tuning;
        s->best = s->fallback = fitted(s, s->fallback);
        add(s, &s->finalists, s->fallback);
        confirm(s, run_steps(s, hint, part_of(bench, limit, search_share(bench, &probe, limit))),
                limit);
    }
    return s->result;
}
