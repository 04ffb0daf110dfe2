/* The axes of a result's row. Rows are matched by these, whatever the spelling of their names. */
#ifndef HARNESS_RESULTS_ROW_AXES_H
#define HARNESS_RESULTS_ROW_AXES_H

#include <json.h>

#include "cases/axes.h"

/* Unlike a bench_case, this can also describe a row that another program or version wrote. */
typedef struct row_axes {
    bench_case values; /* as in the row's name; an axis that the name omits has its default */
    axis_set given;    /* the axes that the row's name spells out */
    char peer[64];     /* another library that the row timed, such as "gloo"; else empty */
    char other_op[64]; /* an op that qcoll does not have, such as "matmul"; else empty */
    char rest[256];    /* the name's "/axis:value" parts that are unknown or do not apply */
} row_axes;

/* Returns the axes that parsing the case's name would give. Call case_normalize() on `c` first. */
row_axes row_axes_of_case(const bench_case *c);

/* Returns true if `peer` and `other_op` are both empty. qcoll then knows the row's operation and
 * implementation, and so which axes apply. */
bool row_axes_is_ours(const row_axes *row);

/* Sets an axis from text. AXIS_IMPL also takes the name of another library, such as "gloo". */
bool row_axes_set(row_axes *row, axis which, const char *value, problem *why);

/* Returns a hash-table key that is equal for rows that do the same work. The axes in `ignored`,
 * which may be NULL, do not count. The caller frees the key. */
char *row_axes_key(const row_axes *row, const axis_set *ignored);

/* Returns the description of the implementation that the row timed. For one that qcoll does not
 * have, only `name` is set. */
impl_info row_axes_impl(const row_axes *row);

/* Returns true if the row times another library, such as Gloo or MPI. */
bool row_axes_is_external(const row_axes *row);

/* Sets `differing` to the axes on which `row` differs from `external`, a row that times another
 * library, and returns their number. Returns -1 if the rows cannot be compared. That is so if they
 * differ in op, elements, ranks, reduction or skew. It is also so if their input types differ and
 * either is fp64, an integer or a byte. */
int row_axes_differences(const row_axes *row, const row_axes *external, axis_set *differing);

/* ---- As JSON, for files, tables and the report ---- */

/* Adds each axis in `row->given` to `fields`, under the axis's name. `with_defaults` also adds the
 * other axes that apply to the row. */
void row_axes_put(json_object *fields, const row_axes *row, bool with_defaults);

/* Returns a JSON number for a count such as "4096", and a JSON string for any other text. */
json_object *new_axis_value(const char *text);

#endif
