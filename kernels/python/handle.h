/* A handle wraps a communicator for Python and torch. Any thread may use or close a handle. It can
 * delay joining the other ranks until its first collective, and its owner can mark it as broken.
 *
 * The Python module qcoll._native exports these functions to the torch backend, which is compiled
 * separately. */
#ifndef QC_PYTHON_HANDLE_H
#define QC_PYTHON_HANDLE_H

#include "collective/join_hosts.h"
#include "python/request.h"

typedef struct qc_handle qc_handle;

/* The settings with which a handle quantizes the sums of a torch process group. */
typedef struct qc_quantizing {
    qc_format format;
    size_t min_elements; /* shorter inputs are not quantized */
    qc_sum sum;
} qc_quantizing;

/* Statuses in addition to those of qc_status. None of them changes the handle's state. */
enum {
    QC_HANDLE_BUSY = 100, /* another call is in progress */
    QC_HANDLE_CLOSED,
    QC_HANDLE_INHERITED, /* the caller is the child of a fork() */
};

/* Creates a handle, or returns NULL if there is no memory. options->name and options->profile are
 * copied. Anything else that the options point to must stay valid until the handle has joined. */
qc_handle *qc_handle_create(const qc_comm_options *options, qc_quantizing quantizing);

/* Handles are reference counted, and the creator holds the first reference. */
QC_API qc_handle *qc_handle_retain(qc_handle *self);
QC_API void qc_handle_release(qc_handle *self);

/* Sets the callback that can interrupt a waiting collective. The callback runs only on the thread
 * that called the collective, never on another worker. */
QC_API void qc_handle_set_interrupt(qc_handle *self, qc_interrupt_fn *interrupt, void *context);

/* Sets the timeout of later calls. Do not call this during a call. */
QC_API void qc_handle_set_timeout(qc_handle *self, uint32_t timeout_ms);

/* A function below that returns an int returns a qc_status or a QC_HANDLE_ status, and
 * qc_handle_error() gives the reason. */
QC_API const char *qc_handle_error(void);
QC_API qc_status qc_handle_set_error(qc_status status, const char *reason);

/* Joins the other ranks now, instead of at the first collective. For ranks on several hosts,
 * `carrier` passes the messages needed to join, and `hosts` identifies each rank's host. On one
 * host both are NULL. */
int qc_handle_join(qc_handle *self, qc_carrier *carrier, const uint64_t *hosts);
QC_API bool qc_handle_has_joined(const qc_handle *self);

QC_API int qc_handle_run(qc_handle *self, const qc_request *request);

/* Marks the communicator as broken. Later calls fail on this rank, and so does any other rank's
 * call that waits for this rank. */
QC_API void qc_handle_break(qc_handle *self, const char *reason);

/* Leaves the communicator without waiting. A call that is waiting in another thread then fails. */
QC_API void qc_handle_close(qc_handle *self);

/* Returns the warnings that this function has not yet returned, or NULL. The caller frees them. */
QC_API char *qc_handle_take_warnings(qc_handle *self);

#endif
