/* `qcoll run` in two steps: plan.c decides what to call, and run.c calls it. */
#ifndef HARNESS_COMMANDS_RUN_RUN_H
#define HARNESS_COMMANDS_RUN_RUN_H

#include "cases/communicator.h"
#include "data/rank_files.h"

/* Returns true for an axis that the user cannot choose in `qcoll run`, because the input files
 * decide it or because it affects only timing. */
bool run_leaves_no_choice(axis which);

typedef struct run_plan {
    rank_files *files;
    qc_op op;
    qc_protocol protocol;
    qc_comm_options options; /* `name` and `rank` are filled in later, for each rank */
    qc_call call;            /* the buffer pointers are filled in later, for each rank */
    tensor_shape output_shape;
    size_t output_bytes; /* the size of one rank's output */
    uint8_t *outputs;    /* all ranks' outputs, in rank order */
} run_plan;

/* Makes the plan. The caller closes plan->files, even on failure. */
bool run_plan_make(run_plan *plan, request *asked, problem *why);

#endif
