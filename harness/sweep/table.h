/* A sweep's result as tables for the terminal. */
#ifndef HARNESS_SWEEP_TABLE_H
#define HARNESS_SWEEP_TABLE_H

#include "machine/machine.h"
#include "options/request.h"
#include "results/result_writer.h"

typedef struct sweep_result {
    const request *asked;
    const machine *host;
    json_object *context;
    const timed_case *cases;
    size_t count;
} sweep_result;

/* One table for each op of each config section. Cases that never ran are left out. */
void table_print(FILE *out, const sweep_result *result);

/* The most that any repetition counted. */
uint64_t wrong_elements(const timed_case *timed);

#endif
