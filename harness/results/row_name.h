/* A result row's name, read back into axes so that rows match by meaning, not by spelling. */
#ifndef HARNESS_RESULTS_ROW_NAME_H
#define HARNESS_RESULTS_ROW_NAME_H

#include "cases/case.h"

enum { MAX_NAME_BYTES = 1 << 16 };

typedef struct row_axes {
    bench_case values;
    uint32_t given; /* a bit for each axis that the name has */
    char peer[64];  /* an impl that is not ours, such as "gloo"; else empty */
    char rest[256]; /* "/axis:value" for what this version does not know or has no use for */
} row_axes;

/* The axes that `auto` or a rule settles, and the field of a row that says how. */
enum { RESOLVED_AXES = 5 };
extern const struct resolved_axis {
    axis which;
    const char *field;
} resolved_axes[RESOLVED_AXES];

/* False for a name that is not in qcoll's form. */
bool row_axes_parse(const char *name, row_axes *axes);

/* Takes a peer's name for AXIS_IMPL too. */
bool row_axes_set(row_axes *axes, axis which, const char *value, problem *why);

/* The same for every spelling of the same work. The caller frees it. */
char *row_axes_key(const row_axes *axes);

/* Whether the row shares no code with qcoll, so that only the machine can change its time. */
bool row_axes_is_control(const row_axes *axes);

/* For another library's row and one of ours that do the same op on the same elements and ranks: a
 * bit for each other axis that the peer names and they disagree on. False if they do not. */
bool row_axes_against_peer(const row_axes *axes, const row_axes *peer, uint32_t *differing);

#endif
