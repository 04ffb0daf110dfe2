/* Allocates memory within a limit on the total. */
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

/* Returns zeroed memory, or NULL if that would pass the limit. */
void *qc_budget_take(qc_budget *budget, size_t bytes);

/* Frees `block`, which may be NULL. `bytes` is the size with which it was allocated. */
void qc_budget_give(qc_budget *budget, void *block, size_t bytes);

/* Doubles an array's capacity. Returns its new address, or NULL with the array unchanged. */
void *qc_budget_grow(qc_budget *budget, void *array, size_t *capacity, size_t item_bytes);

#endif
