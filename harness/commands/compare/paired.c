/* Two builds take turns, so that changes in the machine's speed affect both alike. */
#include <math.h>

#include "base/quoting.h"
#include "base/signals.h"
#include "base/units.h"
#include "commands/compare/builds.h"
#include "commands/compare/compare.h"
#include "platform/random.h"

/* These apply without --rounds. Many short rounds work best, as both sides then meet the same
 * noise. */
enum { LEAST_ROUNDS = 40, MOST_ROUNDS = 400, USUAL_SECONDS = 15 };

/* The context of an unfinished run replaces the file's, since it says why rows are missing. */
static void add_round(result_file *file, const result_file *run) {
    result_file_add_run(file, run);
    if (!is_finished(run)) {
        json_object_put(file->context);
        file->context = json_object_get(run->context);
    }
}

static bool run_round(const build_pair *builds, int first, result_file files[2], problem *why) {
    result_file runs[2] = {0};
    bool done = true;
    for (int turn = 0; turn < 2 && done && !is_interrupted(); turn++) {
        const int side = (first + turn) % 2;
        done = build_pair_sweep(builds, side, &runs[side], why);
    }
    const bool counts = done && !is_interrupted();
    for (int side = 0; side < 2; side++) {
        if (counts) add_round(&files[side], &runs[side]);
        result_file_free(&runs[side]);
    }
    return done;
}

bool run_paired_sweeps(const compare_request *asked, result_file files[2], problem *why) {
    catch_interrupts();
    for (int side = 0; side < 2; side++)
        files[side].path = valid_utf8(asked->operands.items[side]);

    build_pair builds;
    bool done = build_pair_open(&builds, &asked->operands, why);
    const double start = now_seconds();
    int rounds = asked->rounds ? (int)asked->rounds : LEAST_ROUNDS;
    uint64_t seed = 1;
    for (int round = 1; done && !is_interrupted() && round <= rounds; round++) {
        /* The order is random, or a periodic disturbance could keep hitting the same side. */
        const int first = round > 1 && qc_random_below(&seed, 2);
        done = run_round(&builds, first, files, why);
        /* After a failure, more rounds cannot give a pass, and each would wait for a hang again. */
        if (has_failed_row(&files[1]) || !is_finished(&files[0])) break;
        const double each = (now_seconds() - start) / round;
        if (!asked->rounds && round <= LEAST_ROUNDS / 4)
            rounds = (int)fmin(fmax(USUAL_SECONDS / each, LEAST_ROUNDS), MOST_ROUNDS);
        if (done && !is_interrupted() && round < rounds &&
            (round == 1 || round % ((rounds + 3) / 4) == 0))
            say("round %d, about %s left", round, show_duration(each * (rounds - round)).text);
    }
    build_pair_close(&builds);
    return done &&
           (!is_interrupted() || files[0].count || fail(why, "interrupted in the first round"));
}
