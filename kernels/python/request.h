/* A request describes a collective as Python and torch ask for it, and qc_translate() turns it into
 * a libqcoll call. A request may name an operation (a verb) that libqcoll lacks, such as gather. It
 * counts in elements of the caller's dtype, and it includes the output's length. */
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
    QC_VERB_ALL_TO_ALL, /* any rank may give input_counts or output_counts, or omit them */
    QC_VERB_BARRIER,
} qc_verb;

typedef struct qc_request {
    qc_verb verb;
    qc_call call; /* call.elements and the counts are in elements of the caller's dtype */
    size_t output_elements;
    /* If each element of the caller's dtype is sent as several elements of call.output_type, this
     * is the dtype's size: for example, 2 for int16 sent as QC_BYTE. Otherwise it may be 0. */
    size_t element_bytes;
    /* If true, qc_handle_run() sets call.format and call.sum from the quantization settings of its
     * qc_handle, which wraps the communicator. */
    bool is_quantized_by_handle;
} qc_request;

/* The libqcoll function and arguments that carry out a request, with storage for call's counts. */
typedef struct qc_translation {
    qc_status (*collective)(qc_comm *comm, const qc_call *call);
    qc_call call;
    size_t input_counts[QC_MAX_RANKS], output_counts[QC_MAX_RANKS];
} qc_translation;

/* Translates a request into `made`. Fails if the root is not a rank, or if the output's length is
 * wrong for the input and the counts. */
qc_status qc_translate(const qc_request *request, int rank, int ranks, qc_translation *made);

#endif
