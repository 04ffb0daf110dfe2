/* Finds the hosts of a rack that are slower than the median, and on what. */
#ifndef HARNESS_RESULTS_RACK_H
#define HARNESS_RESULTS_RACK_H

#include "results/collection.h"

/* A median needs this many hosts, and a history this many runs. */
enum { LEAST_RUNS = 3 };

/* How one host stands against the median host, on one row or on all rows of one op. */
typedef struct lag {
    double log_ratio; /* NaN if the host lacks the rows, or too few others have them */
    bool is_slower;   /* by more than a tie, and beyond both the noise and the hosts' scatter */
} lag;

typedef struct rack {
    text_list ops;
    size_t *op_of; /* for each row, its position in `ops` */
    lag *by_row;   /* at host * rows + row */
    lag *by_op;    /* at host * ops.count + op */
} rack;

/* `hosts` has one run of each host, and `names` the rows. */
rack rack_judge(run_list hosts, const text_list *names);
void rack_free(rack *judged);

#endif
