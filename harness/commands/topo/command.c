#include "base/words.h"
#include "cases/options/request.h"
#include "commands/topo/topo.h"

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
    *c = default_case;
    if (!set_axis(c, AXIS_PLACE, settings.place, why)) return false;
    if (!place_is_valid(c->place, why)) return fail(why, "--place: %s", why->text);
    /* Plan for one rank if the default is too many, so that `qcoll topo` works on a single CPU. */
    if (!machine_all_workers(host, c->place, c->ranks)) c->ranks = 1;
    if (!set_axis(c, AXIS_RANKS, settings.ranks, why) ||
        !set_axis(c, AXIS_WORKERS, all ? NULL : settings.workers, why) ||
        !set_axis(c, AXIS_MEMORY, settings.memory, why))
        return false;
    const int most = machine_all_workers(host, c->place, c->ranks);
    if (all && most) c->workers = most;
    return true;
}

static bool show(const machine *host, problem *why) {
    if (settings.measure && machine_is_described(host))
        return fail(why, "--measure: cannot time a described machine; unset HWLOC_SYNTHETIC and "
                         "HWLOC_XMLFILE");
    bench_case c;
    return read_case(host, &c, why) && topo_print(host, &c, settings.oversubscribe, why) &&
           (!settings.measure || topo_measure(host, why));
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
