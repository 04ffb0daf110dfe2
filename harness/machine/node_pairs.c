#include "machine/node_pairs.h"

#include <math.h>
#include <qcoll/qcoll.h>
#include <stdlib.h>
#include <string.h>

#include "machine/describe.h"
#include "platform/cgroup.h"
#include "platform/sizes.h"

const char *const pair_kind_names[PAIR_KINDS] = {"node-bandwidth", "node-latency"};

/* Lists one CPU for each allowed core of a node, fast cores first, and returns their number. */
static int cores_of_node(const machine *host, int number, int *cpus) {
    int count = 0;
    for (int grade = 0; grade < host->speeds; grade++) {
        FOR_EACH (cpu, host->cpus, host->cpu_count) {
            const int node = cpu->domain[DOMAIN_NODE];
            if (node >= 0 && host->nodes[node].number == number && cpu->grade == grade &&
                count < QC_MAX_WORKERS)
                cpus[count++] = cpu->number;
        }
    }
    return count;
}

node_pair *node_pairs_list(const machine *host, size_t *count) {
    node_pair *pairs = NULL;
    int cpus[QC_MAX_WORKERS];
    *count = 0;
    for (pair_kind kind = 0; kind < PAIR_KINDS; kind++) {
        for (int i = 0; i < host->node_count * host->node_count; i++) {
            const int from = i / host->node_count, to = i % host->node_count;
            node_pair pair = {kind, host->nodes[from].number, host->nodes[to].number,
                              .distance = node_distance(host, from, to)};
            const int cores = cores_of_node(host, pair.to, cpus);
            const bool exists = kind == PAIR_BANDWIDTH ? host->nodes[from].usable && cores
                                                       : from <= to && cores > (from == to) &&
                                                             cores_of_node(host, pair.from, cpus);
            pair.cores = kind == PAIR_BANDWIDTH ? cores : 1;
            if (exists) APPEND(pairs, *count) = pair;
        }
    }
    return pairs;
}

/* Returns a buffer size that no cache can hold: four times the total cache of the NUMA node that
 * has the most, and at least 64 MiB. */
static size_t buffer_bytes(const machine *host) {
    int cpus[QC_MAX_WORKERS];
    size_t most = 16 << 20;
    FOR_EACH (node, host->nodes, host->node_count) {
        const int cores = cores_of_node(host, node->number, cpus);
        size_t bytes = 0;
        for (int level = 1; level <= CACHE_LEVELS; level++)
            bytes += machine_cache_bytes(host, cpus, cores, level);
        most = qc_max(most, bytes);
    }
    return 4 * most;
}

/* Allocates a buffer on NUMA node `number`. Leaves the buffer empty if memory is short, or if the
 * pages land on another node. A container may forbid binding memory, so the thread is also pinned
 * to a core of node `number` while it allocates. By default, Linux puts a page on the node of the
 * core that first touches it. */
static void allocate_on(const machine *host, int number, node_buffer *buffer) {
    int cpus[QC_MAX_WORKERS];
    const size_t bytes = buffer_bytes(host);
    const bool pinned = cores_of_node(host, number, cpus) && machine_pin(host, cpus[0]);
    node_set asked = {.count = 1, .nodes = {number}}, found = {0};
    if (bytes < qc_available_memory_bytes("") / 2 &&
        node_buffer_allocate(buffer, bytes, &asked, true, &(problem){0}))
        add_nodes_of_memory(buffer->start, bytes, &found);
    machine_unpin(host);
    if (found.count ? !same_nodes(&found, &asked) : !pinned && !buffer->bound)
        node_buffer_free(buffer);
}

static double measure_latency(const machine *host, const node_pair *pair, double seconds) {
    int from[QC_MAX_WORKERS] = {0}, to[QC_MAX_WORKERS] = {0};
    cores_of_node(host, pair->from, from);
    cores_of_node(host, pair->to, to);
    return probe_latency(from[0], to[pair->from == pair->to], seconds);
}

void node_pairs_measure(const machine *host, node_pair *pairs, size_t count, double seconds) {
    node_buffer buffer = {0};
    int cpus[QC_MAX_WORKERS];
    FOR_EACH (pair, pairs, count) {
        if (pair == pairs || pair->from != pair[-1].from || pair->kind != pair[-1].kind) {
            node_buffer_free(&buffer);
            if (pair->kind == PAIR_BANDWIDTH) allocate_on(host, pair->from, &buffer);
        }
        cores_of_node(host, pair->to, cpus);
        pair->seconds = pair->kind == PAIR_LATENCY ? measure_latency(host, pair, seconds)
                        : buffer.start
                            ? PAIR_BYTES / probe_bandwidth(cpus, pair->cores, &buffer, seconds)
                            : NAN;
    }
    node_buffer_free(&buffer);
}

double node_pairs_seconds(const machine *host, size_t count, double seconds) {
    const double faulted_per_second = 5e9, start_seconds = 0.002;
    return host->node_count * (double)buffer_bytes(host) / faulted_per_second +
           (double)count * (seconds + start_seconds);
}

char *node_pair_name(const node_pair *pair) {
    return text_printf("%s/from:%d/to:%d/distance:%d/cores:%d", pair_kind_names[pair->kind],
                       pair->from, pair->to, pair->distance, pair->cores);
}

/* The numbers are read without any checks. The name is valid if formatting them with
 * node_pair_name() gives the same name back. */
bool node_pair_parse(const char *name, node_pair *pair) {
    if (strncmp(name, "node-", strlen("node-")) != 0) return false;
    *pair = (node_pair){.kind = strstr(name, pair_kind_names[PAIR_LATENCY]) == name};
    int *const fields[] = {&pair->from, &pair->to, &pair->distance, &pair->cores};
    const char *at = name;
    for (size_t i = 0; i < COUNT_OF(fields) && (at = strchr(at + 1, ':')); i++)
        *fields[i] = (int)(strtoul(at + 1, NULL, 10) % 65536);
    AUTO_FREE char *again = node_pair_name(pair);
    return !strcmp(name, again);
}
