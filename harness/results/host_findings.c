#include "results/host_findings.h"

#include <string.h>

#include "base/json.h"
#include "base/quoting.h"
#include "base/units.h"
#include "machine/node_pairs.h"
#include "results/best.h"

/* A pair of NUMA nodes is reported only if it is slower than comparable pairs by this fraction.
 * Even healthy pairs differ somewhat, with their positions on the chip. */
#define LEAST_LAG 0.15

enum { MOST_NAMED_PAIRS = 4 };

typedef struct judged_pair {
    node_pair pair;
    estimate time;
    bool has_like;
    double lag; /* log(time / median time of comparable pairs); 0 unless clearly slower */
} judged_pair;

typedef struct pair_list {
    judged_pair *items;
    size_t count;
} pair_list;

static pair_list pairs_of(const result_file *file, pair_kind kind) {
    pair_list list = {0};
    FOR_EACH (row, file->rows, file->count) {
        node_pair pair;
        if (node_pair_parse(row->name, &pair) && pair.kind == kind && row_is_timed(row))
            APPEND(list.items, list.count) = (judged_pair){pair, .time = result_row_time(row)};
    }
    return list;
}

/* Two pairs are comparable if they have the same NUMA distance, and core counts within an eighth of
 * each other. The cores matter because more of them read faster. */
static bool are_alike(const node_pair *a, const node_pair *b) {
    return a->distance == b->distance && 8 * abs(a->cores - b->cores) <= a->cores;
}

static void judge(const pair_list *list) {
    AUTO_FREE double *others = allocate(list->count, sizeof *others);
    FOR_EACH (one, list->items, list->count) {
        size_t count = 0;
        FOR_EACH (other, list->items, list->count)
            if (other != one && are_alike(&one->pair, &other->pair))
                others[count++] = other->time.value;
        estimate change = one->time;
        change.value -= median_of(others, count);
        one->has_like = count;
        if (count && confirm_change(change, log1p(LEAST_LAG)) == SLOWER) one->lag = change.value;
    }
}

typedef enum pair_end { AS_SOURCE = 1, AS_READER = 2, AT_EITHER_END = 3 } pair_end;

static bool has_node(const judged_pair *one, int node, pair_end end) {
    return (end & AS_SOURCE && one->pair.from == node) || (end & AS_READER && one->pair.to == node);
}

/* Decides whether `node` itself is slow, from the pairs that have `node` in the role `end`. The
 * node is slow if at least two of those pairs, and more than half, are slow. In that case, returns
 * the slow pairs' median lag, and clears their lags so that they are not reported again. Otherwise
 * returns 0. */
static double blame_node(const pair_list *list, int node, pair_end end) {
    AUTO_FREE double *lags = allocate(list->count, sizeof *lags);
    size_t slow = 0, judged = 0;
    FOR_EACH (one, list->items, list->count) {
        if (!has_node(one, node, end)) continue;
        judged += one->has_like;
        if (one->lag > 0) lags[slow++] = one->lag;
    }
    if (slow < 2 || 2 * slow <= judged) return 0;
    FOR_EACH (one, list->items, list->count)
        if (has_node(one, node, end)) one->lag = 0;
    return median_of(lags, slow);
}

static void name_nodes(text_list *found, const pair_list *list, pair_end end, const char *subject) {
    FOR_EACH (one, list->items, list->count) {
        const int nodes[] = {one->pair.from, one->pair.to};
        FOR_EACH (node, nodes, COUNT_OF(nodes)) {
            const double lag = one->lag > 0 ? blame_node(list, *node, end) : 0;
            if (lag > 0)
                text_list_add(found, "%s node %d takes %.2f times as long as for its like.",
                              subject, *node, exp(lag));
        }
    }
}

static void name_pairs(text_list *found, const pair_list *list, const char *subject) {
    size_t slow = 0;
    FOR_EACH (one, list->items, list->count)
        if (one->lag > 0 && slow++ < MOST_NAMED_PAIRS)
            text_list_add(found,
                          "%s from node %d to node %d takes %.2f times as long as for its like.",
                          subject, one->pair.from, one->pair.to, exp(one->lag));
    if (slow > MOST_NAMED_PAIRS)
        text_list_add(found, "So do %zu more pairs of nodes.", slow - MOST_NAMED_PAIRS);
}

static void add_slow_nodes(text_list *found, const result_file *file) {
    const pair_list reads = pairs_of(file, PAIR_BANDWIDTH), flags = pairs_of(file, PAIR_LATENCY);
    judge(&reads);
    name_nodes(found, &reads, AS_SOURCE, "Reading the memory of");
    name_nodes(found, &reads, AS_READER, "Reading memory with the cores of");
    name_pairs(found, &reads, "Reading memory");
    judge(&flags);
    name_nodes(found, &flags, AT_EITHER_END, "Passing a flag to or from");
    name_pairs(found, &flags, "Passing a flag");
    free(reads.items);
    free(flags.items);
}

text_list host_findings(const result_file *file) {
    text_list found = {0};
    add_slow_nodes(&found, file);
    if (result_file_host_was_busy(file))
        text_list_add(&found,
                      "Other programs took %.1f of the allowed CPUs, so times may be too long.",
                      number_member(file->context, "busy_cpus"));
    const char *governor = text_member(file->context, "governor");
    if (governor && word_index(WORD_LIST("performance", "unknown"), governor) < 0) {
        AUTO_FREE char *shown = quoted_for_terminal(governor);
        text_list_add(&found, "The governor is %.60s, which may lower the clock to save power.",
                      shown);
    }
    const double quota = number_member(file->context, "quota_cpus");
    const int cpus = result_file_cpu_count(file);
    if (quota < cpus)
        text_list_add(&found, "A CPU quota gives the time of %.3g CPUs to the %d that are allowed.",
                      quota, cpus);
    return found;
}

const char *host_all_clear(const result_file *file) {
    const pair_list reads = pairs_of(file, PAIR_BANDWIDTH);
    free(reads.items);
    if (!reads.count) return NULL;
    return reads.count > 1 ? "No node is slower than its like, and no load, CPU quota or "
                             "power-saving governor was seen."
                           : "No load, CPU quota or power-saving governor was seen.";
}
