#include "commands/check/shadow/ranges.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

/* Overlapping ranges compare equal, so searching for one byte finds the range that holds it. */
static int compare_ranges(const void *left, const void *right) {
    const qc_range *a = left, *b = right;
    return (a->first >= b->end) - (b->first >= a->end);
}

static void give_reads(qc_budget *budget, qc_range *range) {
    qc_budget_give(budget, range->reads, range->read_capacity * sizeof(qc_record));
    range->reads = NULL;
    range->read_count = range->read_capacity = 0;
}

static void give_range(qc_budget *budget, qc_range *range) {
    give_reads(budget, range);
    qc_budget_give(budget, range, sizeof *range);
}

static bool insert(qc_ranges *ranges, qc_budget *budget, qc_range *range) {
    if (tsearch(range, &ranges->tree, compare_ranges)) return true;
    budget->exhausted = true;
    give_range(budget, range);
    return false;
}

bool qc_ranges_init(qc_ranges *ranges, qc_budget *budget, size_t bytes) {
    *ranges = (qc_ranges){.bytes = bytes};
    qc_range *whole = qc_budget_take(budget, sizeof *whole);
    if (!whole) return false;
    whole->end = bytes;
    return insert(ranges, budget, whole);
}

static void free_range(void *range) {
    free(((qc_range *)range)->reads);
    free(range);
}

void qc_ranges_free(qc_ranges *ranges) {
    tdestroy(ranges->tree, free_range);
}

static qc_range *copy_range(const qc_range *range, qc_budget *budget) {
    qc_range *copy = qc_budget_take(budget, sizeof *copy);
    if (!copy) return NULL;
    *copy = *range;
    copy->reads = NULL;
    copy->read_capacity = range->read_count;
    if (range->read_count == 0) return copy;

    copy->reads = qc_budget_take(budget, range->read_count * sizeof(qc_record));
    if (!copy->reads) {
        give_range(budget, copy);
        return NULL;
    }
    memcpy(copy->reads, range->reads, range->read_count * sizeof(qc_record));
    return copy;
}

/* Splits a range at `offset`, and returns the part that starts there. */
static qc_range *cut(qc_ranges *ranges, qc_budget *budget, qc_range *range, size_t offset) {
    if (range->first == offset) return range;
    qc_range *tail = copy_range(range, budget);
    if (!tail) return NULL;
    range->end = tail->first = offset;
    if (!insert(ranges, budget, tail)) return NULL;
    range->next = tail;
    return tail;
}

qc_range *qc_ranges_isolate(qc_ranges *ranges, qc_budget *budget, size_t first, size_t end) {
    const qc_range key = {.first = first, .end = first + 1};
    qc_range *const *node = tfind(&key, &ranges->tree, compare_ranges);
    qc_range *head = cut(ranges, budget, *node, first);
    if (!head) return NULL;
    qc_range *last = head;
    while (last->end < end)
        last = last->next;
    return last->end == end || cut(ranges, budget, last, end) ? head : NULL;
}

void qc_ranges_overwrite(qc_ranges *ranges, qc_budget *budget, qc_range *range, size_t end,
                         const qc_record *write) {
    while (range->end < end) {
        qc_range *next = range->next;
        tdelete(next, &ranges->tree, compare_ranges);
        range->end = next->end;
        range->next = next->next;
        give_range(budget, next);
    }
    range->write = *write;
    give_reads(budget, range);
}

bool qc_range_add_read(qc_range *range, qc_budget *budget, const qc_record *read) {
    size_t index = 0;
    while (index < range->read_count && range->reads[index].access.thread != read->access.thread)
        index++;
    if (index == range->read_capacity) {
        qc_record *reads =
            qc_budget_grow(budget, range->reads, &range->read_capacity, sizeof *reads);
        if (!reads) return false;
        range->reads = reads;
    }
    range->reads[index] = *read;
    range->read_count += index == range->read_count;
    return true;
}
