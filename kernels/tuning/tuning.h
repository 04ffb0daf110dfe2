/* What can be tuned in a call, and what the right values depend on. */
#ifndef QC_TUNING_TUNING_H
#define QC_TUNING_TUNING_H

#include "format/format.h"

typedef enum qc_op { QC_ALL_REDUCE, QC_REDUCE_SCATTER, QC_ALL_GATHER, QC_BARRIER } qc_op;

/* These end with NULL. */
extern const char *const qc_op_names[];
extern const char *const qc_algorithm_names[];
extern const char *const qc_store_names[];

/* A zero field is still to be chosen. */
typedef struct qc_tuning {
    size_t chunk_elements;
    int active_workers;
    qc_algorithm algorithm;
    qc_store store;
} qc_tuning;

/* A kind of call on a kind of group. */
typedef struct qc_job {
    qc_op op;
    int ranks;
    int workers;      /* available to each rank */
    qc_encoding sent; /* what the ranks exchange */
    qc_type input_type;
} qc_job;

int qc_compare_jobs(const qc_job *a, const qc_job *b);

#endif
