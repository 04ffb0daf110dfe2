/* Each round times every case once, in a new random order. A slow period of the host then affects
 * one repetition of many cases, instead of all repetitions of one. A sweep that is interrupted has
 * about equally many repetitions of every case. */
#include <math.h>
#include <stdlib.h>

#include "base/json.h"
#include "base/signals.h"
#include "base/units.h"
#include "commands/sweep/progress.h"
#include "commands/sweep/sweep.h"
#include "platform/random.h"
#include "results/answer.h"

/* Without --repetitions, a sweep ends once it has taken OVERRUN times as long as planned. It still
 * runs at least LEAST_ROUNDS rounds, so that the noise can be estimated. */
#define OVERRUN 2.0
enum { LEAST_ROUNDS = 5 };

/* A batch is the cases that need the same threads and memory placement. Setting those up can take
 * far longer than a repetition, so each round times a batch's cases one after another. */
typedef struct batch {
    size_t *rows;
    size_t count;
    double seconds; /* how long the batch took in the previous round, or an estimate */
} batch;

typedef struct schedule {
    /* One extra batch, with no rows, measures between NUMA nodes if --node-pairs is given. */
    batch *batches;
    size_t count;
    uint64_t random;
} schedule;

static char *batch_key(const bench_case *c) {
    const int ranks = case_is_collective(c) ? c->ranks : 0;
    return text_printf("%d %d %d %d %d %s", c->launch, ranks, c->workers, c->memory, c->huge_pages,
                       c->place);
}

/* Plans the rounds for the rows from `first` on. */
static schedule schedule_make(const sweep *s, size_t first) {
    const double least_seconds = s->asked->min_time_seconds;
    schedule plan = {.random = (uint64_t)s->asked->seed};
    json_object *by_key = json_object_new_object();
    for (size_t i = first; i < s->count; i++) {
        const bench_case *c = s->rows[i].what;
        if (!c) continue;
        AUTO_FREE char *key = batch_key(c);
        const size_t at = position_of(by_key, key);
        while (at >= plan.count)
            APPEND(plan.batches, plan.count) = (batch){.seconds = case_start_seconds(c)};
        batch *own = &plan.batches[at];
        APPEND(own->rows, own->count) = i;
        own->seconds += case_repetition_seconds(c, least_seconds);
    }
    json_object_put(by_key);
    if (!first && s->pair_count)
        APPEND(plan.batches, plan.count) = (batch){
            .seconds = node_pairs_seconds(runner_machine(s->r), s->pair_count, least_seconds)};
    return plan;
}

static void schedule_free(schedule *plan) {
    FOR_EACH (one, plan->batches, plan->count)
        free(one->rows);
    free(plan->batches);
}

static double round_seconds(const schedule *plan) {
    double seconds = 0;
    FOR_EACH (one, plan->batches, plan->count)
        seconds += one->seconds;
    return seconds;
}

double sweep_round_seconds(const sweep *s) {
    schedule plan = schedule_make(s, 0);
    const double seconds = round_seconds(&plan);
    schedule_free(&plan);
    return seconds;
}

/* ---- One repetition ---- */

/* Returns whether to time the case in this round. Returns false if the case has failed, or if
 * --resume has already loaded its repetition for this round. */
static bool is_due(const timed_case *timed, size_t round) {
    return !timed->failure && timed->repetitions.count <= round;
}

static sweep_end time_case(sweep *s, timed_case *timed, problem *why) {
    if (is_interrupted()) return SWEEP_INTERRUPTED;
    sample result;
    if (runner_measure(s->r, timed->what, s->asked->min_time_seconds, &result, why)) {
        timed_case_add(timed, &result);
        sweep_save_as_it_goes(s);
        return SWEEP_COMPLETE;
    }
    if (is_interrupted()) return SWEEP_INTERRUPTED;
    timed->failure = text_printf("%s", why->text);
    return impls[timed->what->impl].is_contained ? SWEEP_COMPLETE : SWEEP_FAILED;
}

static void time_node_pairs(sweep *s, size_t round) {
    node_pairs_measure(runner_machine(s->r), s->pairs, s->pair_count, s->asked->min_time_seconds);
    for (size_t i = 0; i < s->pair_count; i++) {
        const double seconds = s->pairs[i].seconds;
        timed_case *timed = &s->rows[s->cases.count + i];
        sample result = {seconds, .cpu_seconds = seconds, .iterations = 1};
        if (s->pairs[i].kind == PAIR_BANDWIDTH)
            sample_set(&result, METRIC_BYTES_PER_SECOND, PAIR_BYTES / seconds);
        if (is_due(timed, round) && !isnan(seconds)) timed_case_add(timed, &result);
    }
}

/* ---- Rounds ---- */

typedef struct timing {
    sweep *s;
    schedule plan;
    progress bar;
    size_t round;
    double end_seconds; /* the sweep's deadline, or infinity if all rounds must run */
    problem *why;
} timing;

/* Returns how many rounds can follow the current one, which ends in `seconds`. */
static double rounds_to_come(const timing *t, double seconds) {
    const double done = (double)t->round + 1;
    const double fitting = (t->end_seconds - now_seconds() - seconds) / round_seconds(&t->plan);
    return fmin((double)t->s->rounds - done, fmax(floor(fitting), fmax(LEAST_ROUNDS - done, 0)));
}

/* Times each case of the batch `own` once, in a random order. `later_seconds` is the expected time
 * of the batches that follow in this round, and is used to show progress. */
static sweep_end time_batch_once(timing *t, batch *own, double later_seconds) {
    const double start = now_seconds(), round_left = own->seconds + later_seconds;
    const double after = later_seconds + rounds_to_come(t, round_left) * round_seconds(&t->plan);
    AUTO_FREE size_t *order = allocate(own->count, sizeof *order);
    qc_random_order(&t->plan.random, order, own->count);
    if (!own->count) time_node_pairs(t->s, t->round);
    sweep_end end = SWEEP_COMPLETE;
    for (size_t i = 0; end == SWEEP_COMPLETE && i < own->count; i++) {
        progress_update(&t->bar, after + own->seconds * (1 - (double)i / (double)own->count));
        timed_case *timed = &t->s->rows[own->rows[order[i]]];
        if (is_due(timed, t->round)) end = time_case(t->s, timed, t->why);
    }
    own->seconds = now_seconds() - start;
    return end;
}

static sweep_end time_round(timing *t) {
    AUTO_FREE size_t *order = allocate(t->plan.count, sizeof *order);
    qc_random_order(&t->plan.random, order, t->plan.count);
    double later_seconds = round_seconds(&t->plan);
    sweep_end end = SWEEP_COMPLETE;
    for (size_t i = 0; end == SWEEP_COMPLETE && i < t->plan.count; i++) {
        batch *own = &t->plan.batches[order[i]];
        later_seconds -= own->seconds;
        end = time_batch_once(t, own, later_seconds);
    }
    return end;
}

static size_t finished_rounds(const sweep *s, size_t first) {
    size_t rounds = s->rounds;
    for (size_t i = first; i < s->count; i++)
        if (s->rows[i].what) rounds = qc_min(rounds, s->rows[i].repetitions.count);
    return rounds;
}

/* Times the rows from `first` on. If the deadline cuts the rounds short, lowers `s->rounds`. */
static sweep_end time_rows(sweep *s, size_t first, bool may_shorten, problem *why) {
    timing t = {s, schedule_make(s, first), progress_start(), finished_rounds(s, first),
                .why = why};
    const double planned_seconds = round_seconds(&t.plan) * (double)(s->rounds - t.round);
    t.end_seconds = may_shorten ? now_seconds() + OVERRUN * fmax(planned_seconds, 1) : INFINITY;
    sweep_end end = SWEEP_COMPLETE;
    for (; end == SWEEP_COMPLETE && t.round < s->rounds; t.round++) {
        end = time_round(&t);
        if (end == SWEEP_COMPLETE && rounds_to_come(&t, 0) < 1) s->rounds = t.round + 1;
    }
    progress_end(&t.bar);
    schedule_free(&t.plan);
    return end;
}

sweep_end sweep_time(sweep *s, problem *why) {
    const size_t planned = s->rounds;
    const sweep_end end = time_rows(s, 0, s->may_shorten, why);
    if (s->rounds < planned)
        say("rounds took longer than planned, so there were %zu of %zu; --repetitions sets them",
            s->rounds, planned);
    return end;
}

sweep_end sweep_time_combinations(sweep *s, problem *why) {
    if (s->rounds < COMPARISON_LEAST_REPETITIONS) return SWEEP_COMPLETE;
    result_file file = result_as_file(s->outline, s->rows, s->count);
    answer_list answers = find_answers(&file);
    FOR_EACH (answer, answers.items, answers.count)
        if (answer->untried && runner_can_run(s->r, &answer->settings, &(problem){0}))
            APPEND(s->combinations.cases, s->combinations.count) = answer->settings;
    answer_list_free(&answers);
    result_file_free(&file);
    if (!s->combinations.count) return SWEEP_COMPLETE;

    const size_t first = s->count;
    FOR_EACH (c, s->combinations.cases, s->combinations.count)
        APPEND(s->rows, s->count) = (timed_case){c, case_name(c), .is_last_round = true};
    sweep_add_section(s, "the winners together", first);
    say("a last round times %zu combination%s of the winners", s->combinations.count,
        plural(s->combinations.count));
    return time_rows(s, first, false, why);
}
