/* Finds the hosts of a rack that are slower than the median host, on single rows and on whole ops.
 * A row's op is the first part of its name, such as "all-reduce". */
#ifndef HARNESS_RESULTS_RACK_H
#define HARNESS_RESULTS_RACK_H

#include "results/collection.h"

/* The fewest result files needed to compare hosts with each other, or one host with its past. */
enum { LEAST_RUNS = 3 };

/* How one host's time compares with the median over hosts, on one row or on all rows of one op. */
typedef struct lag {
    /* log(host's time / median time). NaN if the host lacks the rows, or if fewer than LEAST_RUNS
     * hosts have them. */
    double log_ratio;
    /* The host is slower by more than 5%, and by more than noise and the variation among hosts can
     * explain. */
    bool is_slower;
} lag;

typedef struct rack {
    text_list ops;
    size_t *op_of; /* for each row, its position in `ops` */
    lag *by_row;   /* at host * rows + row */
    lag *by_op;    /* at host * ops.count + op */
} rack;

/* Compares each host with the median host. `hosts` has one run (result file) for each host, and
 * `names` has the names of the rows. */
rack rack_judge(run_list hosts, const text_list *names);
void rack_free(rack *judged);

#endif
