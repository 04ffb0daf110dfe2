/* The two halves of `qcoll run`: what to call, and the threads that call it. */
#ifndef HARNESS_RUN_RUN_H
#define HARNESS_RUN_RUN_H

#include "collective/lab.h"
#include "data/rank_files.h"

/* Axes that leave no choice: a flag may only repeat what the files say, or the default. */
enum {
    FILE_AXES = 1 << AXIS_IN | 1 << AXIS_ELEMENTS | 1 << AXIS_SHAPE | 1 << AXIS_RANKS,
    TIMING_AXES = 1 << AXIS_ZERO_COPY | 1 << AXIS_LAUNCH | 1 << AXIS_PLACE | 1 << AXIS_MEMORY |
                  1 << AXIS_HUGE_PAGES | 1 << AXIS_VALUES | 1 << AXIS_CACHE | 1 << AXIS_LATE_US |
                  1 << AXIS_SPIN_US | 1 << AXIS_MISALIGN,
};

typedef struct run_plan {
    rank_files *files;
    qc_op op;
    qc_protocol protocol;
    qc_comm_options options; /* without name and rank */
    qc_call call;            /* without pointers */
    tensor_shape output_shape;
    size_t output_bytes; /* per rank */
} run_plan;

/* The caller closes plan->files, even on failure. */
bool run_plan_make(run_plan *plan, request *asked, problem *why);

/* Fills `outputs` with each rank's output in turn. Returns an exit status. */
int run_ranks(const run_plan *plan, uint8_t *outputs, problem *why);

#endif
