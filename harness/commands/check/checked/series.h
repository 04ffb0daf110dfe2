/* Draws the series of calls that a check makes, from a seed. */
#ifndef HARNESS_COMMANDS_CHECK_CHECKED_SERIES_H
#define HARNESS_COMMANDS_CHECK_CHECKED_SERIES_H

#include "cases/operands.h"

typedef struct qc_step {
    qc_op op;
    qc_call call;        /* the call's settings, without buffers; `elements` bounds each input */
    uint64_t count_seed; /* the seed for random slice lengths, or 0 for equal slices */
    bool zero_copy;
    bool in_place;
    /* The ranks that depart from the two settings above. Bit r inverts zero_copy for rank r, and
     * bit 63 - r inverts in_place for rank r. */
    uint64_t odd_ranks;
} qc_step;

bool qc_step_is_zero_copy(const qc_step *step, int rank);
bool qc_step_is_in_place(const qc_step *step, int ranks, int rank);
operands qc_step_operands(const qc_step *step, int ranks);

/* A mask of these bits says which axes are drawn at random for each call. */
#define QC_VARY(axis) (UINT64_C(1) << (axis))
#define QC_VARY_FORMAT (QC_VARY(AXIS_FORMAT) | QC_VARY(AXIS_SCALE) | QC_VARY(AXIS_GROUP))
#define QC_VARY_ALL                                                                                \
    (QC_VARY_FORMAT | QC_VARY(AXIS_MX_RULE) | QC_VARY(AXIS_IN) | QC_VARY(AXIS_OUT) |               \
     QC_VARY(AXIS_REDUCTION) | QC_VARY(AXIS_SKEW) | QC_VARY(AXIS_SUM) |                            \
     QC_VARY(AXIS_ACTIVE_WORKERS) | QC_VARY(AXIS_CHUNK) | QC_VARY(AXIS_ALGORITHM) |                \
     QC_VARY(AXIS_STORE) | QC_VARY(AXIS_ZERO_COPY))
_Static_assert(AXIS_COUNT <= 64, "each axis needs a bit");

typedef struct qc_series {
    uint64_t seed;
    int ranks;
    int workers;
    qc_protocol protocol;
    qc_isa isa;

    /* The templates for the calls. Each call is a copy of one, with the axes in `vary` drawn at
     * random. Each template is used once at its full size, and otherwise at random sizes up to
     * that. A reduce-scatter's size is rounded to whole groups per rank. Whether a call is in place
     * is always random. */
    qc_step *patterns;
    size_t pattern_count;
    uint64_t vary;    /* the axes that are drawn for each call */
    size_t calls;     /* at least pattern_count */
    bool ranks_alike; /* if true, all ranks of a call share its zero_copy and in_place */
    int hosts;        /* the number of pretend hosts; always 1 for the `reference` baseline */
} qc_series;

/* Returns the total number of calls. With two or more ranks, the series->calls ordinary calls are
 * followed by half as many that test timeouts. In those, one worker is paused until the ranks that
 * wait for it time out. */
static inline size_t qc_series_length(const qc_series *series) {
    return series->calls + (series->ranks > 1 ? series->calls / 2 : 0);
}

/* Assigns the ranks to the hosts at random, with at least one rank on each. */
void qc_series_deal(const qc_series *series, uint64_t *random, int *host_of);

/* Draws every call of the series into `steps`, which must hold qc_series_length() entries. */
void qc_series_draw(const qc_series *series, uint64_t *random, qc_step *steps);

/* Returns text such as "all-reduce of 4096, in codes, format e4m3/mx, ...", to be freed. */
char *qc_step_describe(const qc_step *step);

#endif
