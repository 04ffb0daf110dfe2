/* A result row's name, read back into axes so that rows match by meaning, not by spelling. */
#ifndef HARNESS_RESULTS_ROW_NAME_H
#define HARNESS_RESULTS_ROW_NAME_H

#include <json.h>

#include "base/words.h"
#include "cases/axes.h"

enum { MAX_NAME_BYTES = 1 << 16 };

typedef struct row_axes {
    bench_case values;
    axis_set given;    /* by the name */
    char peer[64];     /* an impl that is not ours, such as "gloo"; else empty */
    char other_op[64]; /* likewise, such as "matmul" */
    char rest[256];    /* "/axis:value" for what this version does not know or has no use for */
} row_axes;

/* For the row of a user's kernel, before it is parsed: makes its impl and parameters known. */
void row_name_add_kernel(const char *name);

/* False for a name that is not in qcoll's form: an op, then AXIS:VALUE parts. An op that is not
 * ours needs one of our axes, or nothing says that the name is meant so. */
bool row_axes_parse(const char *name, row_axes *row);

/* Whether op and impl are both ours, so that we know which axes apply. */
bool row_axes_is_ours(const row_axes *row);

/* Takes a peer's name for AXIS_IMPL too. */
bool row_axes_set(row_axes *row, axis which, const char *value, problem *why);

/* The same for every spelling of the same work, and whatever the `ignored` axes hold. Those may be
 * NULL. The caller frees it. */
char *row_axes_key(const row_axes *row, const axis_set *ignored);

/* The row of `impls`, or for a peer one with its name and no trait. */
impl_info row_axes_impl(const row_axes *row);

/* Whether it times another library, which has only some of our axes: a peer, or MPI. */
bool row_axes_is_external(const row_axes *row);

/* The axes on which a row differs from another library's, and their number. That is -1 unless both
 * do the same op on the same elements and ranks. */
int row_axes_differences(const row_axes *row, const row_axes *external, axis_set *differing);

/* ---- As data ---- */

/* The axes of any name, as an object: those that it gives, and those that it leaves at their
 * default. A part without a colon is "argument N". The caller owns it. */
json_object *row_name_fields(const char *name);

/* A count becomes a number, and the rest text. */
json_object *row_name_value(const char *text);

/* Adds the names of a row's fields to those that are keys of `seen`. */
void row_name_collect_axes(json_object *seen, json_object *fields);

/* Ours in the order of a row's name, then the others as they came. The caller frees the list. */
text_list row_name_sort_axes(json_object *seen);

#endif
