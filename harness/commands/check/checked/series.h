/* A seeded series of calls. */
#ifndef HARNESS_COMMANDS_CHECK_CHECKED_SERIES_H
#define HARNESS_COMMANDS_CHECK_CHECKED_SERIES_H

#include "cases/communicator.h"

typedef struct qc_step {
    qc_op op;
    qc_call call; /* without pointers */
    bool zero_copy;
    bool in_place;
    uint64_t odd_ranks; /* bits that turn these two round for some ranks */
} qc_step;

bool qc_step_is_zero_copy(const qc_step *step, int rank);
bool qc_step_is_in_place(const qc_step *step, int rank);

enum {
    QC_VARY_INPUT = 1 << 0,
    QC_VARY_CODES = 1 << 1,
    QC_VARY_SCALE = 1 << 2,
    QC_VARY_GROUP = 1 << 3,
    QC_VARY_MX_RULE = 1 << 4,
    QC_VARY_OUTPUT = 1 << 5,
    QC_VARY_ACTIVE_WORKERS = 1 << 6,
    QC_VARY_CHUNK = 1 << 7,
    QC_VARY_ALGORITHM = 1 << 8,
    QC_VARY_STORE = 1 << 9,
    QC_VARY_ZERO_COPY = 1 << 10,
    QC_VARY_SUM = 1 << 11,
    QC_VARY_ALL = (1 << 12) - 1,
};

typedef struct qc_series {
    uint64_t seed;
    int ranks;
    int workers;
    qc_protocol protocol;
    qc_isa isa;

    /* Each pattern is called once at its own size, and otherwise smaller. Reduce-scatter's sizes
     * are rounded to whole groups per rank. In place is always varied. */
    qc_step *patterns;
    size_t pattern_count;
    unsigned vary;
    size_t calls;     /* at least pattern_count */
    bool ranks_alike; /* in where they put their tensors */
    int hosts;        /* 2 up to `ranks` for pretend ones, with the library's protocol */
} qc_series;

/* Half as many calls again follow `calls`. In each of those a worker stalls, and the ranks that
 * wait for it give up. */
static inline size_t qc_series_length(const qc_series *series) {
    return series->calls + (series->ranks > 1 ? series->calls / 2 : 0);
}

/* Deals the ranks to the hosts, in any order and at least one to each. */
void qc_series_deal(const qc_series *series, uint64_t *random, int *host_of);

/* Fills in qc_series_length() steps. */
void qc_series_draw(const qc_series *series, uint64_t *random, qc_step *steps);

/* "all-reduce of 4096, in codes, format e4m3/mx, ...". The caller frees it. */
char *qc_step_describe(const qc_step *step);

#endif
