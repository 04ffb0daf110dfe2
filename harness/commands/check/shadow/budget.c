#include "commands/check/shadow/budget.h"

#include <stdlib.h>
#include <string.h>

/* Each block is charged this much extra, for memory that the budget does not see: malloc's header,
 * and the node that tsearch() allocates when shadow.c puts a block in a tree. */
enum { OVERHEAD_BYTES = 48 };

void *qc_budget_take(qc_budget *budget, size_t bytes) {
    const size_t cost = bytes + OVERHEAD_BYTES;
    void *block = cost <= budget->limit_bytes - budget->used_bytes ? calloc(1, bytes) : NULL;
    if (!block) {
        budget->exhausted = true;
        return NULL;
    }
    budget->used_bytes += cost;
    if (budget->used_bytes > budget->peak_bytes) budget->peak_bytes = budget->used_bytes;
    return block;
}

void qc_budget_give(qc_budget *budget, void *block, size_t bytes) {
    if (block) budget->used_bytes -= bytes + OVERHEAD_BYTES;
    free(block);
}

void *qc_budget_grow(qc_budget *budget, void *array, size_t *capacity, size_t item_bytes) {
    const size_t larger = *capacity ? 2 * *capacity : 1;
    void *block = qc_budget_take(budget, larger * item_bytes);
    if (!block) return NULL;
    if (array) memcpy(block, array, *capacity * item_bytes);
    qc_budget_give(budget, array, *capacity * item_bytes);
    *capacity = larger;
    return block;
}
