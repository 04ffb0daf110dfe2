#include "commands/topo/topo.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/table.h"
#include "cases/axes.h"
#include "cases/options/request.h"
#include "machine/describe.h"

static void print_and_free(const char *before, char *text) {
    printf("%s%s\n", before, text);
    free(text);
}

static bool is_slow(const cpu_info *cpu, int speeds) {
    return cpu->grade % speeds;
}

static bool is_on_node(const cpu_info *cpu, int node) {
    return node == NO_NODE ? cpu->domain[DOMAIN_NODE] < 0 : cpu->domain[DOMAIN_NODE] == node;
}

static void print_nodes(const machine *host) {
    static const table_column columns[] = {
        {"node", 2, 4, ALIGN_RIGHT},   {"socket", 2, 6, ALIGN_RIGHT},
        {"memory", 2, 9, ALIGN_RIGHT}, {"allowed CPUs", 2, 0, ALIGN_LEFT},
        {"", 2, 0, ALIGN_LEFT},        {0},
    };
    printf("\nNUMA nodes\n");
    const text_table t = table_start(stdout, columns);
    for (int i = 0; i < host->node_count; i++) {
        const node_info *node = &host->nodes[i];
        AUTO_FREE char *cpus = machine_cpus_text(host, is_on_node, i);
        table_add_row(&t, "%d\t%s\t%s\t%s\t%s", node->number,
                      node->socket >= 0 ? show_count((uint64_t)node->socket).text : "-",
                      node->bytes ? show_bytes((double)node->bytes).text : "none",
                      *cpus            ? cpus
                      : node->has_cpus ? "none"
                                       : "none (memory only)",
                      node->bytes && !node->usable ? "(its memory is outside the cpuset)" : "");
    }
    AUTO_FREE char *cpus = machine_cpus_text(host, is_on_node, NO_NODE);
    if (*cpus) table_add_row(&t, "none\t-\tunknown\t%s\t(their node is offline or hidden)", cpus);
}

static void print_distances(const machine *host) {
    printf("\nDistances (10 is local)\n      ");
    for (int to = 0; to < host->node_count; to++)
        printf(" %4d", host->nodes[to].number);
    for (int from = 0; from < host->node_count; from++) {
        printf("\n  %4d", host->nodes[from].number);
        for (int to = 0; to < host->node_count; to++)
            printf(" %4d", node_distance(host, from, to));
    }
    putchar('\n');
}

static void print_machine(const machine *host) {
    printf("%s\n", host->described ? "Machine (described, not this one)" : "Machine");
    printf("  CPU       %s\n", machine_cpu_name(host));
    print_and_free("  topology  ", machine_summary(host));
    for (int level = 1; level <= CACHE_LEVELS; level++) {
        char *caches = machine_caches_text(host, level);
        if (caches) print_and_free("  ", caches);
    }
    printf("  allowed   %d core%s, %d CPU%s", host->core_count, plural(host->core_count),
           host->cpu_count, plural(host->cpu_count));
    print_and_free(": ", machine_cpus_text(host, NULL, 0));
    AUTO_FREE char *slow = machine_cpus_text(host, is_slow, host->speeds);
    if (*slow) printf("  slow      CPUs %s\n", slow);
    print_nodes(host);
    if (host->has_distances) print_distances(host);
}

static char *nodes_of_workers(const machine *host, const int *cpus, int workers) {
    node_set nodes = {0};
    for (int i = 0; i < workers; i++) {
        const int node = find_cpu(host, cpus[i])->domain[DOMAIN_NODE];
        if (node >= 0) node_set_add(&nodes, host->nodes[node].number);
    }
    return nodes.count ? number_list_text(nodes.nodes, nodes.count) : text_printf("none");
}

/* Prints each rank's NUMA nodes and CPUs. `memory` is the value of --memory. The caller has checked
 * that placement_nodes() accepts that value for every rank. */
static void print_ranks(const machine *host, const placement *plan, int memory) {
    static const table_column columns[] = {
        {"rank", 2, 4, ALIGN_RIGHT},
        {"on nodes", 2, 8, ALIGN_LEFT},
        {"memory on", 2, 9, ALIGN_LEFT},
        {"CPUs, by worker", 2, 0, ALIGN_LEFT},
        {0},
    };
    const text_table t = table_start(stdout, columns);
    for (int rank = 0; rank < plan->ranks; rank++) {
        const int *cpus = &plan->cpus[(ptrdiff_t)rank * plan->workers];
        node_set nodes;
        problem why;
        placement_nodes(host, plan, rank, memory, &nodes, &why);
        AUTO_FREE char *on = nodes_of_workers(host, cpus, plan->workers);
        AUTO_FREE char *memory_on = number_list_text(nodes.nodes, nodes.count);
        AUTO_FREE char *list = number_list_text(cpus, plan->workers);
        table_add_row(&t, "%d\t%s\t%s\t%s", rank, on, nodes.count ? memory_on : "any", list);
    }
}

static void print_plan(const machine *host, const bench_case *c, const placement *plan) {
    printf("\nPlan for --ranks %d --workers %d --place %s", c->ranks, c->workers, c->place);
    print_and_free(" --memory ", case_axis_text(c, AXIS_MEMORY));
    print_ranks(host, plan, c->memory);
    const int threads = plan->ranks * plan->workers, cores = placement_cores(host, plan);
    if (plan->oversubscribed)
        printf("  Oversubscribed: workers take turns on a CPU, so timings mean little.\n");
    else if (cores < threads)
        printf("  %d workers share %d core%s through SMT.\n", threads, cores, plural(cores));
    const int most = machine_most_workers(host, c->place, c->ranks, ALL_CPUS);
    if (c->workers > most && !plan->oversubscribed)
        printf("  Placed as with --place compact, since only up to %d workers per rank stay "
               "together.\n",
               most);
    else if (most)
        printf("  --workers all is %d, and --workers cores is %d.\n", most,
               machine_most_workers(host, c->place, c->ranks, WHOLE_CORES));
    AUTO_FREE char *lists = NULL;
    for (int rank = 0; rank < plan->ranks; rank++) {
        AUTO_FREE char *list =
            number_list_text(&plan->cpus[(ptrdiff_t)rank * plan->workers], plan->workers);
        text_append(&lists, "%s%s", rank ? "|" : "", list);
    }
    printf("  For vLLM: VLLM_CPU_OMP_THREADS_BIND='%s'\n", lists);
}

static bool can_bind(const machine *host) {
    node_set nodes = {0};
    for (int node = 0; node < host->node_count && !nodes.count; node++)
        if (host->nodes[node].usable) nodes.nodes[nodes.count++] = host->nodes[node].number;
    node_buffer page;
    problem why;
    const bool bound = node_buffer_allocate(&page, 1, &nodes, false, &why) && page.bound;
    node_buffer_free(&page);
    return bound;
}

static void print_load(const machine *host, const conditions *now) {
    const cpu_load *load = load_at_start(host);
    AUTO_FREE char *warning = load_warning(host, load);
    printf("  load      ");
    if (warning)
        printf("high: %s\n", warning);
    else if (isnan(load->busy_cpus))
        printf("not visible by CPU; the whole host's average is %.2f\n", now->load_average[0]);
    else
        printf("low: other programs take %.1f of the allowed CPUs\n", load->busy_cpus);
}

static void print_conditions(const machine *host) {
    const conditions now = conditions_read(host, "");
    if (!*now.governor)
        printf("  governor  not visible: the clock may change unseen\n");
    else
        printf("  governor  %s%s\n", now.governor,
               strcmp(now.governor, "performance") != 0 ? ": the clock follows the load" : "");
    print_load(host, &now);
    printf("  VM        %s\n", now.virtual_machine
                                   ? "yes: other guests share the host, whose topology may differ"
                                   : "none detected");
    AUTO_FREE char *quota = quota_warning(host, &now);
    printf("  quota     %s\n", quota ? quota : "none below the allowed CPUs");
    printf("  binding   %s\n", can_bind(host) ? "works" : "denied: rows are marked unbound");
    if (now.numa_balancing && host->node_count > 1)
        printf("  balancing on: the kernel moves pages that are not bound\n");
    if (*now.huge_page_mode)
        printf("  THP       %s, and %s for shared memory\n", now.huge_page_mode,
               now.shared_huge_page_mode);
}

static void print_disturbances(const machine *host) {
    printf("\nWhat can disturb timings\n");
    printf("  SMT       %s\n", machine_has_smt(host)
                                   ? "on: a worker slows down while its core's other CPU is busy"
                                   : "off");
    if (host->speeds > 1)
        printf("  cores     of %d speeds: a call waits for the slowest\n", host->speeds);
    if (host->described)
        printf("  The rest is known only on the machine itself.\n");
    else
        print_conditions(host);
}

/* Prints the machine, the case's placement on it, and what can disturb timings. Fails without
 * printing if the case's ranks or memory cannot be placed. */
static bool topo_print(const machine *host, const bench_case *c, bool oversubscribe, problem *why) {
    placement plan;
    if (!placement_plan(host, c->place, c->ranks, c->workers, oversubscribe, &plan, why))
        return false;
    bool applies = true;
    node_set nodes;
    for (int rank = 0; applies && rank < plan.ranks; rank++)
        applies = placement_nodes(host, &plan, rank, c->memory, &nodes, why);
    if (applies) {
        print_machine(host);
        print_plan(host, c, &plan);
        print_disturbances(host);
    }
    placement_free(&plan);
    return applies;
}

/* ---- The command ---- */

static struct topo_settings {
    const char *ranks, *workers, *place, *memory;
    bool oversubscribe, measure;
} settings;

static bool set_axis(const machine *host, bench_case *c, axis which, const char *value,
                     problem *why) {
    const int64_t word = value ? host_word_find(which, value) : 0;
    if (word) case_set_axis_number(c, which, host_word_count(&(host_view){.host = host}, c, word));
    return !value || word || case_set_axis(c, which, value, why) ||
           fail(why, "--%s: %s", axis_name(which), why->text);
}

static bool read_case(const machine *host, bench_case *c, problem *why) {
    *c = default_case;
    c->op = OP_OF(QC_ALL_REDUCE);
    if (!set_axis(host, c, AXIS_PLACE, settings.place, why)) return false;
    if (!place_is_valid(c->place, why)) return fail(why, "--place: %s", why->text);
    /* Plan for one rank if the default is too many, so that `qcoll topo` works on a single CPU. */
    if (!machine_most_workers(host, c->place, c->ranks, ALL_CPUS)) c->ranks = 1;
    return set_axis(host, c, AXIS_RANKS, settings.ranks, why) &&
           set_axis(host, c, AXIS_WORKERS, settings.workers, why) &&
           set_axis(host, c, AXIS_MEMORY, settings.memory, why);
}

static bool show(const machine *host, problem *why) {
    if (settings.measure && machine_is_described(host))
        return fail(why, "--measure: cannot time a described machine; unset HWLOC_SYNTHETIC and "
                         "HWLOC_XMLFILE");
    bench_case c;
    if (!read_case(host, &c, why) || !topo_print(host, &c, settings.oversubscribe, why))
        return false;
    if (settings.measure) topo_measure(host);
    return true;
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
     .help = "Ranks to plan for, or sockets or nodes (default: 2)"},
    {SETTING(workers), .kind = OPTION_TEXT, .value_name = "N",
     .help = "Threads per rank, or cores or all (default: 1)"},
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
               "  qcoll topo --ranks nodes --workers cores\n"
               "  HWLOC_SYNTHETIC='pack:2 numa:4 l3:2 core:8 pu:2' qcoll topo --ranks 8\n",
    .options = options,
    .settings = &settings,
    .run = run,
};
