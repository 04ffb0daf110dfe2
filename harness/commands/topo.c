/* qcoll topo: the machine, and where a sweep would put ranks and memory on it. */
#include <stdio.h>
#include <stdlib.h>

#include "base/words.h"
#include "machine/topo.h"
#include "options/request.h"

static struct topo_settings {
    const char *ranks, *workers, *place, *memory;
    bool oversubscribe, measure;
} settings;

static bool set_axis(bench_case *c, axis which, const char *value, problem *why) {
    return !value || case_set_axis(c, which, value, why) ||
           fail(why, "--%s: %s", axis_name(which), why->text);
}

static bool read_case(const machine *host, bench_case *c, problem *why) {
    const bool all = settings.workers && same_word(settings.workers, "all");
    *c = case_defaults();
    if (!set_axis(c, AXIS_PLACE, settings.place, why)) return false;
    if (!place_is_valid(c->place, why)) return fail(why, "--place: %s", why->text);
    /* A plain `qcoll topo` has to work on a single CPU too. */
    if (!machine_all_workers(host, c->place, c->ranks)) c->ranks = 1;
    if (!set_axis(c, AXIS_RANKS, settings.ranks, why) ||
        !set_axis(c, AXIS_WORKERS, all ? NULL : settings.workers, why) ||
        !set_axis(c, AXIS_MEMORY, settings.memory, why))
        return false;
    const int most = machine_all_workers(host, c->place, c->ranks);
    if (all && most) c->workers = most;
    return true;
}

static bool memory_applies(const machine *host, const placement *plan, int memory, problem *why) {
    node_set nodes;
    for (int rank = 0; rank < plan->ranks; rank++)
        if (!placement_nodes(host, plan, rank, memory, &nodes, why)) return false;
    return true;
}

static void print_all(const machine *host, const bench_case *c, const placement *plan) {
    print_machine(host);
    char *memory = case_axis_text(c, AXIS_MEMORY);
    printf("\nPlan for --ranks %d --workers %d --place %s --memory %s\n", c->ranks, c->workers,
           c->place, memory);
    free(memory);
    print_plan(host, plan, c->memory);
    const int most = machine_all_workers(host, c->place, c->ranks);
    if (c->workers > most && !plan->oversubscribed)
        printf("  Packed as by compact: only up to %d workers per rank stay together.\n", most);
    else if (most)
        printf("  --workers all is %d.\n", most);
    print_disturbances(host);
}

static bool show(const machine *host, problem *why) {
    if (settings.measure && machine_is_described(host))
        return fail(why, "--measure: cannot time a described machine; unset HWLOC_SYNTHETIC and "
                         "HWLOC_XMLFILE");
    bench_case c;
    placement plan;
    if (!read_case(host, &c, why) ||
        !placement_plan(host, c.place, c.ranks, c.workers, settings.oversubscribe, &plan, why))
        return false;
    const bool applies = memory_applies(host, &plan, c.memory, why);
    if (applies) print_all(host, &c, &plan);
    placement_free(&plan);
    return applies && (!settings.measure || print_measurements(host, why));
}

static int run(request *asked) {
    (void)asked;
    problem why;
    machine *host = machine_open(&why);
    const bool shown = host && show(host, &why);
    machine_close(host);
    return shown ? EXIT_FINE : refuse(&why);
}

#define SETTING(field) .name = #field, .offset = offsetof(struct topo_settings, field)

static const option options[] = {
    {SETTING(ranks), .kind = OPTION_TEXT, .value_name = "N",
     .help = "Ranks to plan for (default: 2)"},
    {SETTING(workers), .kind = OPTION_TEXT, .value_name = "N",
     .help = "Cores per rank, or all (default: 1)"},
    {SETTING(place), .kind = OPTION_TEXT, .value_name = "PLACE",
     .help = "Which cores the workers run on (default: numa)\n"
             "Values: numa, socket, l3, compact, spread, a layout or CPU lists"},
    {SETTING(memory), .kind = OPTION_TEXT, .value_name = "POLICY",
     .help = "The NUMA node that memory lives on (default: local)\n"
             "Values: local, reader, remote, interleave or a node number"},
    {SETTING(oversubscribe), .kind = OPTION_SWITCH,
     .help = "Let workers share cores when there are too few"},
    {SETTING(measure), .kind = OPTION_SWITCH,
     .help = "Measure bandwidth between nodes and flag latency between cores"},
    {0},
};

const command topo_command = {
    .name = "topo",
    .summary = "Show the machine, a placement on it, and what will disturb timings",
    .details = "HWLOC_SYNTHETIC or HWLOC_XMLFILE describes another machine to plan for.\n"
               "\n"
               "Examples:\n"
               "  qcoll topo --measure\n"
               "  qcoll topo --ranks 2 --workers all --place l3\n"
               "  HWLOC_SYNTHETIC='pack:2 numa:4 l3:2 core:8 pu:2' qcoll topo --ranks 8\n",
    .options = options,
    .settings = &settings,
    .run = run,
};
