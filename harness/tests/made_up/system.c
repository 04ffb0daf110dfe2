/* Lets a described host be timed, on a made-up clock, and says so in the result. */
#include "made_up.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>

#include "base/json.h"
#include "machine/node_pairs.h"
#include "platform/random.h"
#include "runner/runner.h"

double made_up_setting(const char *name, double usual) {
    const char *text = getenv(name);
    return text ? strtod(text, NULL) : usual;
}

static double clock_seconds;

void let_time_pass(double seconds) {
    clock_seconds += seconds * made_up_setting("MADE_UP_BUSY", 1);
    if (clock_seconds > made_up_setting("MADE_UP_KILL_AT", INFINITY)) raise(SIGKILL);
}

WRAP(now_seconds);
double wrapped_now_seconds(void) {
    return clock_seconds;
}

WRAP(runner_open);
runner *wrapped_runner_open(request *asked, runner_settings settings, problem *why) {
    settings.dry_run = true; /* Only then does the runner accept a described host. */
    return real_runner_open(asked, settings, why);
}

WRAP(node_pairs_measure);
void wrapped_node_pairs_measure(const machine *host, node_pair *pairs, size_t count,
                                double seconds) {
    static uint64_t random;
    FOR_EACH (pair, pairs, count) {
        const bool is_slow = pair->from == (int)made_up_setting("MADE_UP_SLOW_NODE", -1);
        const double near_seconds = pair->kind == PAIR_LATENCY
                                        ? 60e-9
                                        : PAIR_BYTES / 5e9 / pair->cores * (is_slow ? 1.5 : 1);
        pair->seconds = near_seconds * pair->distance / 10 * made_up_setting("MADE_UP_SLOWER", 1) *
                        (1 + 0.02 * qc_random_unit(&random));
    }
    let_time_pass(node_pairs_seconds(host, count, seconds));
}

WRAP(machine_describe);
void wrapped_machine_describe(const machine *host, json_object *context) {
    real_machine_describe(host, context);
    /* Tables and pictures name the CPU, so each of them says that its times are no measurements. */
    put_text(context, "cpu", "A described host with made-up times");
    put_text(context, "host_name", "made-up");
    const planted best = planted_on(host);
    json_object *answer = put_object(context, "made_up");
    put_count(answer, "workers", (uint64_t)best.workers);
    put_count(answer, "chunk", best.chunk_elements);
    put_text(answer, "place", best.place);
    put_text(answer, "memory", best.memory);
    put_text(answer, "huge-pages", best.huge_pages ? "on" : "off");
}
