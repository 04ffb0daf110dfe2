/* A communicator as Python and torch hold it: any thread may call or close it, it can join at its
 * first call, and it stays broken after a failure of the caller's own.
 *
 * qcoll._native exports these functions to torch's backend, which is compiled later and apart. */
#ifndef QC_PYTHON_HANDLE_H
#define QC_PYTHON_HANDLE_H

#include "collective/join_hosts.h"

typedef struct qc_handle qc_handle;

/* How a process group's sums are sent. */
typedef struct qc_quantizing {
    qc_format format;
    size_t min_elements; /* shorter inputs are sent as they are */
    qc_sum sum;
} qc_quantizing;

/* Beyond those of qc_status. After these three the handle is as it was. */
enum {
    QC_HANDLE_BUSY = 100, /* another call is under way */
    QC_HANDLE_CLOSED,
    QC_HANDLE_INHERITED, /* by the child of a fork() */
};

/* Returns NULL if there is no memory. The name and the profile are copied; what else the options
 * point to must last until the handle has joined. */
qc_handle *qc_handle_create(const qc_comm_options *options, qc_quantizing quantizing);

/* The creator has the first reference. */
QC_API qc_handle *qc_handle_retain(qc_handle *self);
QC_API void qc_handle_release(qc_handle *self);

/* Asked by the calling thread while it waits, in place of the options' `interrupt`. */
QC_API void qc_handle_set_interrupt(qc_handle *self, qc_interrupt_fn *interrupt, void *context);

/* For later calls. It must not be set during one. */
QC_API void qc_handle_set_timeout(qc_handle *self, uint32_t timeout_ms);

/* The functions below that return an int give a qc_status or one of the values above, with the
 * reason in qc_handle_error(). */
QC_API const char *qc_handle_error(void);
QC_API qc_status qc_handle_set_error(qc_status status, const char *reason);

/* Joins now, and not at the first call. `carrier` is NULL on one host. */
int qc_handle_join(qc_handle *self, qc_carrier *carrier, const uint64_t *hosts);
QC_API bool qc_handle_has_joined(const qc_handle *self);

typedef qc_status qc_collective_fn(qc_comm *comm, const qc_call *call);
int qc_handle_call(qc_handle *self, qc_collective_fn *collective, const qc_call *call);

/* An all-reduce, or else a reduce-scatter, which is quantized as the handle was told. */
QC_API int qc_handle_reduce(qc_handle *self, bool scatters, qc_reduction reduction, void *output,
                            const void *input, size_t elements, qc_type type);

/* An all-gather of any type. `floats` is its qc_type, if it has one. Ranks that differ in `dtype`,
 * the caller's own number for it, get a mismatch. */
QC_API int qc_handle_gather(qc_handle *self, void *output, const void *input, size_t bytes,
                            qc_type floats, int dtype);

/* Makes later calls fail on this rank and on those that wait for it. */
QC_API void qc_handle_break(qc_handle *self, const char *reason);

/* Leaves without waiting. A call that waits in another thread then fails. */
QC_API void qc_handle_close(qc_handle *self);

/* The lines of qc_comm_warnings() that were not taken before, or NULL. The caller frees them. */
QC_API char *qc_handle_take_warnings(qc_handle *self);

#endif
