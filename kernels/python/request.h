/* A collective as Python and torch ask for it. They have more verbs than libqcoll has ops, count in
 * their own dtypes, and know how long the output is. */
#ifndef QC_PYTHON_REQUEST_H
#define QC_PYTHON_REQUEST_H

#include <qcoll/qcoll.h>

typedef enum qc_verb {
    QC_VERB_ALL_REDUCE,
    QC_VERB_REDUCE, /* only call.root gets the result */
    QC_VERB_REDUCE_SCATTER,
    QC_VERB_BROADCAST,
    QC_VERB_ALL_GATHER,
    QC_VERB_GATHER,     /* only call.root has an output, and may give output_counts */
    QC_VERB_SCATTER,    /* only call.root has an input, and may give input_counts */
    QC_VERB_ALL_TO_ALL, /* each rank may give counts or not, whatever the others do */
    QC_VERB_BARRIER,
} qc_verb;

typedef struct qc_request {
    qc_verb verb;
    qc_call call; /* its length and counts are in the caller's elements */
    size_t output_elements;
    /* The size of the caller's element, if that is several of call.output_type. Else it may be 0.
     */
    size_t element_bytes;
    bool is_quantized_by_handle; /* the handle's settings replace call.format and call.sum */
} qc_request;

/* A request as a call of libqcoll, with the counts that the call points to. */
typedef struct qc_translation {
    qc_status (*collective)(qc_comm *comm, const qc_call *call);
    qc_call call;
    size_t input_counts[QC_MAX_RANKS], output_counts[QC_MAX_RANKS];
} qc_translation;

/* Fails if the lengths of the input and the output do not fit each other. */
qc_status qc_translate(const qc_request *request, int rank, int ranks, qc_translation *made);

#endif
