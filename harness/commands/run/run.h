/* `qcoll run` in two steps: plan.c decides what to call, and run.c calls it. */
#ifndef HARNESS_COMMANDS_RUN_RUN_H
#define HARNESS_COMMANDS_RUN_RUN_H

#include "cases/communicator.h"
#include "data/rank_files.h"

/* Returns whether `qcoll run` fixes the axis: the files decide it, or it matters only to timing. */
bool run_leaves_no_choice(axis which);

typedef struct run_plan {
    rank_files *files;
    qc_op op;
    qc_protocol protocol;
    qc_comm_options options; /* its name and rank are not set */
    qc_call call;            /* its pointers are not set */
    tensor_shape output_shape;
    size_t output_bytes; /* the size of one rank's output */
    uint8_t *outputs;    /* all ranks' outputs, in rank order */
} run_plan;

/* Makes the plan. The caller closes plan->files, even on failure. */
bool run_plan_make(run_plan *plan, request *asked, problem *why);

#endif
