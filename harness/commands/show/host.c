/* Prints the bandwidth and latency between the host's NUMA nodes, and anything unusual about the
 * host. */
#include <math.h>

#include "base/table.h"
#include "base/units.h"
#include "commands/show/show.h"
#include "results/host_findings.h"

/* A line has room for this many nodes' columns. A wider matrix is printed in several parts. */
enum { NODES_PER_BLOCK = 12 };

static int position_in(const node_set *set, int node) {
    int at = 0;
    while (at < set->count && set->nodes[at] != node)
        at++;
    return at;
}

static char *pair_cell(const node_pair *pair) {
    if (isnan(pair->seconds)) return text_printf("-");
    if (pair->kind == PAIR_LATENCY) return text_printf("%.0f", 1e9 * pair->seconds);
    return text_printf("%.1f", PAIR_BYTES / pair->seconds / 1e9);
}

static void print_matrix(FILE *out, const node_pair *pairs, size_t count, pair_kind kind,
                         const char *title) {
    node_set from = {0}, to = {0};
    FOR_EACH (pair, pairs, count) {
        if (pair->kind != kind) continue;
        node_set_add(&from, pair->from);
        node_set_add(&to, pair->to);
    }
    for (int first = 0; first < to.count; first += NODES_PER_BLOCK) {
        grid g = {.rows = (size_t)from.count};
        char **names = grid_add(&g, COLUMN_KEY, "from");
        for (int row = 0; row < from.count; row++)
            names[row] = text_printf("%d", from.nodes[row]);
        for (int column = first; column < to.count && column < first + NODES_PER_BLOCK; column++) {
            char **cells = grid_add(&g, COLUMN_NUMBER, "to %d", to.nodes[column]);
            FOR_EACH (pair, pairs, count) {
                const int row = position_in(&from, pair->from);
                if (pair->kind == kind && pair->to == to.nodes[column] && row < from.count &&
                    !cells[row])
                    cells[row] = pair_cell(pair);
            }
        }
        fprintf(out, "\n%s\n", title);
        grid_print_and_free(out, &g);
    }
}

void show_node_pairs(FILE *out, const node_pair *pairs, size_t count) {
    bool has_gap = false, by_one_core = true;
    FOR_EACH (pair, pairs, count) {
        has_gap |= isnan(pair->seconds);
        by_one_core &= pair->cores == 1;
    }
    AUTO_FREE char *title =
        text_printf("Read bandwidth in GB/s, from a node's memory to %s of a node",
                    by_one_core ? "one core" : "all cores");
    print_matrix(out, pairs, count, PAIR_BANDWIDTH, title);
    print_matrix(out, pairs, count, PAIR_LATENCY, "Flag latency in ns, one way, from node to node");
    if (has_gap)
        fputs("-: not measured, as threads could not be pinned or pages put on the node.\n", out);
}

void show_host_findings(FILE *out, const result_file *file) {
    text_list found = host_findings(file);
    const char *all_clear = host_all_clear(file);
    if (found.count || all_clear) fputs("\n==== Is this host normal? ====\n", out);
    FOR_EACH (finding, found.items, found.count)
        print_wrapped(out, 0, *finding);
    if (!found.count && all_clear) print_wrapped(out, 0, all_clear);
    text_list_free(&found);
}
