/* Searches for one case's fastest settings, in four stages. First it tries the whole range of each
 * axis, one or two axes at a time, or all at once if there are few combinations. Second, it tries
 * values near the best so far. Third, it times the winners of those steps against each other. Last,
 * it times the overall winner against the default settings again, to confirm the gain. */
#include "commands/tune/tuner.h"

#include <stdlib.h>

#include "platform/sizes.h"

enum { MOST_COMBINATIONS = 64, CONFIRMING_SAMPLES = 16, EVERY_STEP = -1 };

/* A race is a set of candidates that are timed against each other. */
typedef struct race {
    candidate *candidates;
    size_t count;
} race;

typedef struct search {
    test_bench *bench;
    const tune_target *target;
    candidate fallback, best; /* The fallback has the default settings. */
    race step, final;
    tune_result result;
} search;

/* ---- Candidates ---- */

bool axis_values_add(axis_values *list, int64_t value) {
    if (axis_values_have(list, value)) return true;
    if (list->count == COUNT_OF(list->values)) return false;
    list->values[list->count++] = value;
    return true;
}

bench_case untuned_case(const bench_case *c) {
    bench_case untuned = *c;
    for (axis which = 0; which < AXIS_COUNT; which++)
        if (axis_is(which, TAG_TUNING)) case_copy_axis(&untuned, &default_case, which);
    return untuned;
}

static bench_case with_value(bench_case c, axis which, int64_t value) {
    case_set_axis_number(&c, which, value);
    case_normalize(&c);
    return c;
}

static candidate candidate_for(const search *s, bench_case settings) {
    candidate one = {.c = settings, .settings = settings};
    if (s->target->kind->fit) s->target->kind->fit(&one, s->best.first.tuning);
    return one;
}

/* Adds a candidate unless one that runs the same case is there already, and returns its index. */
static size_t enter(race *r, candidate one) {
    for (size_t i = 0; i < r->count; i++)
        if (!case_compare(&r->candidates[i].c, &one.c)) return i;
    APPEND(r->candidates, r->count) = one;
    return r->count - 1;
}

/* Adds a candidate to the race if it can run. A race's first candidate is added without that check,
 * since the others are compared with it. */
static void add(const search *s, race *r, bench_case settings) {
    const candidate one = candidate_for(s, settings);
    if (!r->count || bench_can_run(s->bench, &one.c)) enter(r, one);
}

static axis_values values_of(const knob *k, value_rule *rule, const candidate *best) {
    return rule ? rule(best) : k->values;
}

/* Recursively adds a candidate for each combination of values of some knobs, which are the axes to
 * search. Among knobs[0..count), it varies those whose `step` field equals `step`, or all for
 * EVERY_STEP. The other axes keep their values from `held`. The last knob is set first, so that a
 * knob's range can depend on the knobs after it. */
static void add_combinations(search *s, candidate held, size_t count, int step) {
    while (count && step != EVERY_STEP && s->target->knobs[count - 1].step != step)
        count--;
    if (!count) {
        add(s, &s->step, held.settings);
        return;
    }
    const knob *k = &s->target->knobs[count - 1];
    const axis_values list = values_of(k, k->range, &held);
    FOR_EACH (value, list.values, list.count) {
        held.settings = with_value(held.settings, k->values.which, *value);
        add_combinations(s, held, count - 1, step);
    }
}

static void add_nearby(search *s, bench_case settings, const knob *k) {
    const axis_values list = values_of(k, k->nearby, &s->best);
    FOR_EACH (value, list.values, list.count) {
        const bench_case changed = with_value(settings, k->values.which, *value);
        add(s, &s->step, changed);
        FOR_EACH (other, s->target->knobs, s->target->knob_count)
            if (k->moves_chunk && other->values.which == AXIS_CHUNK) add_nearby(s, changed, other);
    }
}

/* Adds a candidate with the settings of `hint`, such as the previous size's winner. Where the
 * user's list of values for an axis lacks the hint's value, the best value so far is used. */
static void add_hint(search *s, const bench_case *hint) {
    bench_case settings = s->best.settings;
    FOR_EACH (k, s->target->knobs, s->target->knob_count) {
        const int64_t value = case_axis_number(hint, k->values.which);
        if (k->range || axis_values_have(&k->values, value))
            settings = with_value(settings, k->values.which, value);
    }
    add(s, &s->step, settings);
}

/* ---- Races ---- */

static contender contender_of(const search *s, const candidate *one, double log_time) {
    contender entry = {log_time, .cores = one->first.tuning.active_workers};
    FOR_EACH (k, s->target->knobs, s->target->knob_count)
        entry.departure +=
            case_compare_axis(&one->settings, &s->fallback.settings, k->values.which) != 0;
    return entry;
}

static bool run_alike(const candidate *a, const candidate *b) {
    const bench_case x = case_as_run(a->c, &a->first), y = case_as_run(b->c, &b->first);
    return !case_compare(&x, &y);
}

/* Returns the race's winner: of the candidates about as fast as the fastest, the one with the
 * fewest cores. If `ties` is not NULL, adds to it the number of other candidates that are about as
 * fast. */
static const candidate *winner_of(const search *s, const race *r, size_t *ties) {
    AUTO_FREE contender *entries = allocate(r->count, sizeof *entries);
    for (size_t i = 0; i < r->count; i++)
        entries[i] = contender_of(s, &r->candidates[i], r->candidates[i].loss);
    const candidate *winner = &r->candidates[choose_best(entries, r->count)];
    for (size_t i = 0; ties && i < r->count; i++)
        *ties += entries[i].ties && !run_alike(&r->candidates[i], winner);
    return winner;
}

static void begin_step(search *s) {
    s->step.count = 0;
    add(s, &s->step, s->best.settings);
}

/* Times this step's candidates, and stores the fastest in s->best. Both the fastest and the step's
 * winner_of(), which may use fewer cores, enter the final race. Returns false if nothing was
 * timed. */
static bool finish_step(search *s, time_limit limit) {
    if (s->step.count < 2 || time_is_up(s->bench, limit)) return false;
    const candidate *fastest = find_fastest(s->bench, s->step.candidates, s->step.count, limit);
    if (s->bench->stopped) return false;
    s->best = *fastest;
    add(s, &s->final, winner_of(s, &s->step, NULL)->settings);
    add(s, &s->final, s->best.settings);
    return true;
}

/* Returns the candidate's chunk if it was timed and differs from the best candidate in nothing but
 * its chunk. Otherwise returns 0. */
static size_t chunk_beside_best(const search *s, const candidate *one) {
    bench_case c = case_as_run(one->c, &one->first), best = case_as_run(s->best.c, &s->best.first);
    c.chunk = best.chunk;
    /* Compare the numbers of active workers that were asked for, not the numbers that ran. A long
     * chunk can leave workers idle, which would look like a second difference. */
    c.active_workers = one->settings.active_workers;
    best.active_workers = s->best.settings.active_workers;
    return one->count && !case_compare(&c, &best) ? one->first.tuning.chunk_elements : 0;
}

/* Records the unbroken range of chunks around the best one that were not clearly slower. */
static void note_good_chunks(search *s) {
    if (s->best.count < 2) return; /* single samples are too noisy to tell */
    const size_t best = s->best.first.tuning.chunk_elements;
    size_t bad_below = 0, bad_above = SIZE_MAX;
    FOR_EACH (one, s->step.candidates, s->step.count) {
        if (!one->dropped) continue;
        const size_t chunk = chunk_beside_best(s, one);
        if (chunk < best) bad_below = qc_max(bad_below, chunk);
        if (chunk > best) bad_above = qc_min(bad_above, chunk);
    }
    s->result.good_from = s->result.good_to = best;
    FOR_EACH (one, s->step.candidates, s->step.count) {
        const size_t chunk = chunk_beside_best(s, one);
        if (chunk <= bad_below || chunk >= bad_above) continue;
        s->result.good_from = qc_min(s->result.good_from, chunk);
        s->result.good_to = qc_max(s->result.good_to, chunk);
    }
}

/* Returns whether there is time for a few rounds of every combination of settings. If not, varying
 * an axis or two at a time learns more from the same number of samples. */
static bool can_try_all(const search *s, time_limit limit) {
    double combinations = 1;
    FOR_EACH (k, s->target->knobs, s->target->knob_count)
        combinations *= (double)values_of(k, k->range, &s->best).count;
    limit.end_seconds -= LEAST_CONFIRMING_ROUNDS * combinations * s->best.cost_seconds;
    return combinations <= MOST_COMBINATIONS && !time_is_up(s->bench, limit);
}

/* Tries the whole range of each axis, one or two axes per step. Time that a step leaves unused goes
 * to the later steps. */
static void search_ranges(search *s, const bench_case *hint, time_limit limit) {
    const tune_target *target = s->target;
    const bool all_at_once = can_try_all(s, limit);
    size_t knobs_left = target->knob_count;
    for (int step = 0; knobs_left; step++) {
        size_t knobs = 0;
        bool varies_chunk = false;
        FOR_EACH (k, target->knobs, target->knob_count) {
            if (!all_at_once && k->step != step) continue;
            knobs++;
            varies_chunk |= k->values.which == AXIS_CHUNK;
        }
        begin_step(s);
        add_combinations(s, s->best, target->knob_count, all_at_once ? EVERY_STEP : step);
        if (hint && knobs_left == target->knob_count && knobs) add_hint(s, hint);
        const double share = (double)knobs / ((double)knobs_left + 1.5);
        if (finish_step(s, part_of(s->bench, limit, share)) && varies_chunk) note_good_chunks(s);
        knobs_left -= knobs;
    }
}

/* Tries values near the best on each axis, and repeats while one is clearly faster. This is needed
 * because the best value on one axis depends on the others. */
static void search_neighbours(search *s, time_limit limit) {
    for (size_t turn = 0; turn < 3 * s->target->knob_count; turn++) {
        begin_step(s);
        FOR_EACH (k, s->target->knobs, s->target->knob_count)
            add_nearby(s, s->best.settings, k);
        if (!finish_step(s, part_of(s->bench, limit, 0.5)) || !s->step.candidates->dropped) break;
    }
}

static bench_case run_final(search *s, time_limit limit) {
    if (s->final.count < 2 || time_is_up(s->bench, limit)) return s->best.settings;
    find_fastest(s->bench, s->final.candidates, s->final.count, limit);
    return winner_of(s, &s->final, &s->result.ties)->settings;
}

/* ---- The confirmation ---- */

static tune_outcome judge(const search *s, const candidate *winner, const candidate *fallback) {
    const bool winner_works = winner->count && !is_faulty(s->bench, &winner->c);
    if (is_faulty(s->bench, &fallback->c)) return winner_works ? TUNE_FASTER : TUNE_BROKEN;
    if (qc_min(winner->count, fallback->count) < LEAST_CONFIRMING_ROUNDS) return TUNE_UNCONFIRMED;
    if (!winner_works || run_alike(winner, fallback)) return TUNE_DEFAULT;

    const estimate gain = candidate_gain(winner, fallback);
    contender both[] = {contender_of(s, fallback, gain.value), contender_of(s, winner, 0)};
    if (choose_best(both, COUNT_OF(both)) == 0) return TUNE_DEFAULT;
    if (confirm_change(gain, TIE_MARGIN) == SLOWER) return TUNE_FASTER;
    return both[1].cores < both[0].cores ? TUNE_FEWER_CORES : TUNE_DEFAULT;
}

static tune_gain gain_over(const search *s, const candidate *chosen, const candidate *other) {
    if (is_faulty(s->bench, &other->c)) return (tune_gain){NAN, INCONCLUSIVE};
    const row_pair pair = candidate_against(other, chosen);
    return (tune_gain){pair.ratio, chosen->first.shared_cpus ? INCONCLUSIVE : pair.verdict};
}

static bench_case case_of_rival(const search *s, const rival *r) {
    if (r->which == AXIS_COUNT) return s->fallback.c;
    return with_value(untuned_case(&s->target->c), r->which, r->value);
}

/* Times the winner against the default with new samples, and fills in s->result. The `rivals`,
 * which are baselines that only appear in the printed table, drop out after half of the time. */
static void confirm(search *s, bench_case settings, time_limit limit) {
    const rival *rivals = s->target->kind->rivals;
    race *r = &s->step;
    r->count = 0;
    enter(r, s->fallback);
    const size_t winner = enter(r, candidate_for(s, settings));
    size_t places[MAX_RIVALS], count = 0;
    for (; count < MAX_RIVALS && rivals[count].title; count++)
        places[count] = enter(r, (candidate){.c = case_of_rival(s, &rivals[count])});
    run_confirmation(s->bench, r->candidates, r->count, part_of(s->bench, limit, winner ? 0.5 : 1));
    extend_confirmation(s->bench, r->candidates, winner + 1, limit);
    if (s->bench->stopped) return;

    tune_result *result = &s->result;
    result->outcome = judge(s, &r->candidates[winner], r->candidates);
    const bool wins = result->outcome == TUNE_FASTER || result->outcome == TUNE_FEWER_CORES;
    const candidate *chosen = &r->candidates[wins ? winner : 0];
    result->settings = chosen->settings;
    result->resolved = chosen->first.tuning;
    result->isa = chosen->first.isa;
    result->shared_cpus = chosen->first.shared_cpus;
    result->seconds = candidate_seconds(chosen);
    result->over_default = gain_over(s, chosen, r->candidates);
    for (size_t i = 0; i < count; i++)
        result->over_rivals[i] = gain_over(s, chosen, &r->candidates[places[i]]);
}

/* Returns the fraction of the remaining time to spend searching. The rest is for confirm(). */
static double search_share(const search *s, time_limit limit) {
    const double seconds_left = fmax(limit.end_seconds - bench_now(s->bench), 1e-9);
    const double needed = CONFIRMING_SAMPLES * s->best.cost_seconds / seconds_left;
    return 1 - fmin(fmax(needed, 0.3), 0.6);
}

tune_result tune_case(test_bench *bench, const tune_target *target, const bench_case *hint,
                      time_limit limit) {
    search s = {.bench = bench, .target = target};
    s.best = candidate_for(&s, target->c);
    if (!time_candidate(bench, &s.best, limit)) return s.result;
    s.fallback = candidate_for(&s, s.best.settings);
    add(&s, &s.final, s.fallback.settings);

    const time_limit searching = part_of(bench, limit, search_share(&s, limit));
    search_ranges(&s, hint, searching);
    search_neighbours(&s, searching);
    confirm(&s, run_final(&s, searching), limit);
    free(s.step.candidates);
    free(s.final.candidates);
    return s.result;
}
