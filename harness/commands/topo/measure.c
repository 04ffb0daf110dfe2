/* `qcoll topo --measure`: chooses which nodes and cores to probe, and prints the results. */
#include <math.h>
#include <stdio.h>

#include "base/table.h"
#include "base/units.h"
#include "commands/show/show.h"
#include "commands/topo/topo.h"
#include "machine/describe.h"

#define PROBE_SECONDS 0.1

typedef enum relation { ONE_CORE, ONE_L3, ONE_NODE, RELATION_COUNT } relation;

static relation relation_of(const cpu_info *a, const cpu_info *b) {
    if (a->core == b->core) return ONE_CORE;
    return a->domain[DOMAIN_L3] == b->domain[DOMAIN_L3] ? ONE_L3 : ONE_NODE;
}

/* Measures the latency for one pair of CPUs of each `relation` within a NUMA node: on the same
 * core, sharing an L3 cache, or on different L3 caches. */
static void print_latencies_in_a_node(const machine *host) {
    static const char *const names[] = {"SMT siblings", "neighbouring cores", "two L3 caches"};
    static const table_column columns[] = {
        {"CPUs", 2, 9, ALIGN_RIGHT},
        {"latency", 2, 9, ALIGN_RIGHT},
        {"between", 2, 0, ALIGN_LEFT},
        {0},
    };
    printf("\nFlag latency within a node, one way\n");
    const text_table t = table_start(stdout, columns);
    bool shown[RELATION_COUNT] = {0};
    for (const cpu_info *a = host->cpus, *end = a + host->cpu_count; a < end; a++) {
        for (const cpu_info *b = a + 1; b < end; b++) {
            if (a->domain[DOMAIN_NODE] != b->domain[DOMAIN_NODE] || shown[relation_of(a, b)])
                continue;
            shown[relation_of(a, b)] = true;
            const double seconds = probe_latency(a->number, b->number, PROBE_SECONDS);
            table_add_row(&t, "%4d %4d\t%s\t%s", a->number, b->number,
                          isnan(seconds) ? "-" : show_time(seconds).text, names[relation_of(a, b)]);
        }
    }
}

void topo_measure(const machine *host) {
    size_t count;
    AUTO_FREE node_pair *pairs = node_pairs_list(host, &count);
    fflush(stdout);
    node_pairs_measure(host, pairs, count, PROBE_SECONDS);
    show_node_pairs(stdout, pairs, count);

    size_t reads = 0;
    for (; reads < count && pairs[reads].kind == PAIR_BANDWIDTH; reads++)
        pairs[reads].cores = 1;
    node_pairs_measure(host, pairs, reads, PROBE_SECONDS);
    show_node_pairs(stdout, pairs, reads);
    if (host->cpu_count > 1) print_latencies_in_a_node(host);
}
