/* The two halves of `qcoll run`: what to call, and the threads that call it. */
#ifndef HARNESS_COMMANDS_RUN_RUN_H
#define HARNESS_COMMANDS_RUN_RUN_H

#include "cases/communicator.h"
#include "data/rank_files.h"

/* Whether a flag for the axis may only repeat what the files say, or the default. */
bool run_leaves_no_choice(axis which);

typedef struct run_plan {
    rank_files *files;
    qc_op op;
    qc_protocol protocol;
    qc_comm_options options; /* without name and rank */
    qc_call call;            /* without pointers */
    tensor_shape output_shape;
    size_t output_bytes; /* per rank */
    uint8_t *outputs;    /* of each rank in turn */
} run_plan;

/* The caller closes plan->files, even on failure. */
bool run_plan_make(run_plan *plan, request *asked, problem *why);

/* The whole command. Returns an exit status. */
int run_on_files(request *asked, problem *why);

#endif
