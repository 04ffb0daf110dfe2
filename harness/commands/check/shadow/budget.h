/* Allocation under a limit. */
#ifndef HARNESS_COMMANDS_CHECK_SHADOW_BUDGET_H
#define HARNESS_COMMANDS_CHECK_SHADOW_BUDGET_H

#include <stdbool.h>
#include <stddef.h>

typedef struct qc_budget {
    size_t limit_bytes;
    size_t used_bytes;
    size_t peak_bytes;
    bool exhausted; /* stays set once an allocation has failed */
} qc_budget;

/* Zeroed memory, or NULL. */
void *qc_budget_take(qc_budget *budget, size_t bytes);

/* Takes NULL. */
void qc_budget_give(qc_budget *budget, void *block, size_t bytes);

/* Moves an array to a block with room for more. On failure it is left as it was, and NULL. */
void *qc_budget_grow(qc_budget *budget, void *array, size_t *capacity, size_t item_bytes);

#endif
