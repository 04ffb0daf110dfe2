/* `qcoll topo --measure`: chooses which nodes and cores to probe, and prints the results. */
#include <stdio.h>

#include "base/table.h"
#include "base/units.h"
#include "commands/topo/topo.h"
#include "machine/describe.h"
#include "platform/cgroup.h"
#include "platform/sizes.h"

enum { MIB = 1 << 20 };

/* Lists one CPU for each allowed core of a node, fast cores first, and returns their number. */
static int cores_of_node(const machine *host, int node, int *cpus) {
    int count = 0;
    for (int grade = 0; grade < host->speeds; grade++)
        for (int i = 0; i < host->cpu_count; i++)
            if (host->cpus[i].domain[DOMAIN_NODE] == node && host->cpus[i].grade == grade)
                cpus[count++] = host->cpus[i].number;
    return count;
}

/* Returns the total cache of a node's allowed cores, for the node that has the most. */
static size_t node_cache_bytes(const machine *host) {
    AUTO_FREE int *cpus = allocate((size_t)host->cpu_count, sizeof *cpus);
    size_t most = 0;
    for (int node = 0; node < host->node_count; node++) {
        const int cores = cores_of_node(host, node, cpus);
        size_t bytes = 0;
        for (int level = 1; level <= CACHE_LEVELS; level++)
            bytes += machine_cache_bytes(host, cpus, cores, level);
        most = qc_max(most, bytes);
    }
    return most;
}

static bool print_readers(const text_table *t, const machine *host, int memory_node,
                          const node_buffer *buffer, const char *remark, problem *why) {
    AUTO_FREE int *cpus = allocate((size_t)host->cpu_count, sizeof *cpus);
    for (int node = 0; node < host->node_count; node++) {
        const int cores = cores_of_node(host, node, cpus);
        if (!cores) continue;
        double one, all;
        if (!probe_bandwidth(cpus, 1, buffer, &one, why) ||
            !probe_bandwidth(cpus, cores, buffer, &all, why))
            return false;
        table_add_row(t, "%d\t%d\t%.1f\t%.1f\t%d\t%s\t%s", memory_node, host->nodes[node].number,
                      one / 1e9, all / 1e9, cores, show_bytes((double)buffer->bytes).text, remark);
        fflush(stdout);
    }
    return true;
}

static bool print_bandwidth_of(const text_table *t, const machine *host, const node_info *node,
                               problem *why) {
    const size_t wanted = qc_max(4 * node_cache_bytes(host), (size_t)64 * MIB);
    size_t bytes = qc_min(wanted, qc_available_memory_bytes("") / 4);
    if (node->bytes) bytes = qc_min(bytes, node->bytes / 4);
    node_set asked = {.count = 1, .nodes = {node->number}}, nodes = {0};
    node_buffer buffer;
    if (!node_buffer_allocate(&buffer, bytes, &asked, true, why)) return false;
    add_nodes_of_memory(buffer.start, buffer.bytes, &nodes);
    const bool there = nodes.count ? nodes.count == 1 && nodes.nodes[0] == node->number
                                   : buffer.bound || host->node_count == 1;
    const char *remark = bytes < wanted ? "may fit in cache" : "";
    bool measured = true;
    if (there)
        measured = print_readers(t, host, node->number, &buffer, remark, why);
    else
        table_add_row(t, "%d\tnot measured: pages could not be put there", node->number);
    node_buffer_free(&buffer);
    return measured;
}

typedef enum relation {
    ONE_CORE,
    ONE_L3,
    ONE_NODE,
    ONE_SOCKET,
    TWO_SOCKETS,
    RELATION_COUNT
} relation;

static relation relation_of(const cpu_info *a, const cpu_info *b) {
    if (a->core == b->core) return ONE_CORE;
    if (a->domain[DOMAIN_SOCKET] != b->domain[DOMAIN_SOCKET]) return TWO_SOCKETS;
    if (a->domain[DOMAIN_NODE] != b->domain[DOMAIN_NODE]) return ONE_SOCKET;
    return a->domain[DOMAIN_L3] == b->domain[DOMAIN_L3] ? ONE_L3 : ONE_NODE;
}

static short_text show_node(const machine *host, const cpu_info *cpu) {
    const int node = cpu->domain[DOMAIN_NODE];
    return node < 0 ? (short_text){"none"} : show_count((uint64_t)host->nodes[node].number);
}

static bool print_pair(const text_table *t, const machine *host, const cpu_info *a,
                       const cpu_info *b, problem *why) {
    static const char *const names[] = {"SMT siblings", "neighbouring cores",
                                        "two L3 caches of a node", "two nodes of a socket",
                                        "two sockets"};
    double seconds;
    if (!probe_latency(a->number, b->number, &seconds, why)) return false;
    table_add_row(t, "%4d %4d\t%4s %4s\t%s\t%s", a->number, b->number, show_node(host, a).text,
                  show_node(host, b).text, show_time(seconds).text, names[relation_of(a, b)]);
    fflush(stdout);
    return true;
}

static const cpu_info *first_on_node(const machine *host, int node) {
    for (int i = 0; i < host->cpu_count; i++)
        if (host->cpus[i].domain[DOMAIN_NODE] == node) return &host->cpus[i];
    return NULL;
}

/* Measures a pair of CPUs of each kind, such as SMT siblings, and a pair for every two nodes. */
static bool print_latencies(const machine *host, problem *why) {
    printf("\nFlag latency, one way\n");
    if (host->cpu_count < 2) {
        printf("  not measured: it takes two CPUs\n");
        return true;
    }
    static const table_column columns[] = {
        {"CPUs", 2, 9, ALIGN_RIGHT},
        {"nodes", 2, 9, ALIGN_RIGHT},
        {"latency", 2, 9, ALIGN_RIGHT},
        {"between", 2, 0, ALIGN_LEFT},
        {0},
    };
    const text_table t = table_start(stdout, columns);
    bool shown[RELATION_COUNT] = {0};
    for (const cpu_info *a = host->cpus, *end = a + host->cpu_count; a < end; a++)
        for (const cpu_info *b = a + 1; b < end; b++) {
            if (a->domain[DOMAIN_NODE] != b->domain[DOMAIN_NODE] || shown[relation_of(a, b)])
                continue;
            shown[relation_of(a, b)] = true;
            if (!print_pair(&t, host, a, b, why)) return false;
        }
    for (int from = 0; from < host->node_count; from++)
        for (int to = from + 1; to < host->node_count; to++) {
            const cpu_info *a = first_on_node(host, from), *b = first_on_node(host, to);
            if (a && b && !print_pair(&t, host, a, b, why)) return false;
        }
    return true;
}

bool topo_measure(const machine *host, problem *why) {
    static const table_column columns[] = {
        {"memory on", 2, 9, ALIGN_RIGHT}, {"read by", 2, 7, ALIGN_RIGHT},
        {"one core", 2, 8, ALIGN_RIGHT},  {"all cores", 2, 9, ALIGN_RIGHT},
        {"cores", 2, 5, ALIGN_RIGHT},     {"buffer", 2, 9, ALIGN_RIGHT},
        {"", 2, 0, ALIGN_LEFT},           {0},
    };
    printf("\nRead bandwidth in GB/s, from node to node\n");
    const text_table t = table_start(stdout, columns);
    for (int node = 0; node < host->node_count; node++)
        if (host->nodes[node].usable && !print_bandwidth_of(&t, host, &host->nodes[node], why))
            return false;
    return print_latencies(host, why);
}
