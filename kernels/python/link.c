#include "link.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "collective/options.h"
#include "platform/error.h"
#include "platform/wait.h"

#define PROBE_NS (400 * QC_MILLISECOND_NS)

typedef struct exchange {
    /* The carrier sets this behind the incoming packet, so a wait needs no GIL. It is only a hint:
     * the carrier's finish() orders the memory. */
    _Atomic char arrived;
    bool is_done;
    int64_t probe_at_ns; /* 0 until the first wait */
} exchange;

typedef struct python_link {
    qc_link link;
    PyObject *carrier;
    PyObject *raised[3];  /* as PyErr_Fetch() gives it; the GIL guards it */
    exchange exchanges[]; /* by worker, turn and rank */
} python_link;

static exchange *exchange_of(qc_link *link, int worker, int turn, int rank) {
    return &((python_link *)link)->exchanges[(worker * QC_IN_FLIGHT + turn) * link->ranks + rank];
}

/* Takes the result of one of the carrier's methods. */
static qc_status status_of(python_link *self, int rank, PyObject *result) {
    Py_XDECREF(result);
    if (result) return QC_OK;
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    if (type != PyExc_RuntimeError && !self->raised[0]) {
        self->raised[0] = type, self->raised[1] = error, self->raised[2] = traceback;
        return qc_fail(QC_ERROR_INTERRUPTED, "rank %d was interrupted", self->link.rank);
    }
    PyObject *text = PyObject_Str(error);
    const char *reason = text ? PyUnicode_AsUTF8AndSize(text, NULL) : NULL;
    qc_set_error("cannot reach rank %d: %s", rank, reason ? reason : "");
    PyErr_Clear();
    Py_XDECREF(text);
    Py_XDECREF(type);
    Py_XDECREF(error);
    Py_XDECREF(traceback);
    return QC_ERROR_PEER_LOST;
}

bool reraise_from_link(qc_link *link) {
    PyObject **raised = ((python_link *)link)->raised;
    if (!raised[0]) return false;
    PyErr_Restore(raised[0], raised[1], raised[2]);
    raised[0] = raised[1] = raised[2] = NULL;
    return true;
}

static PyObject *view_of(const void *memory, size_t bytes) {
    return PyMemoryView_FromMemory((char *)memory, (Py_ssize_t)bytes, PyBUF_WRITE);
}

static qc_status start(qc_link *link, int worker, int turn, int rank, const void *packet,
                       size_t bytes, void *incoming) {
    python_link *self = (python_link *)link;
    exchange *own = exchange_of(link, worker, turn, rank);
    own->arrived = own->is_done = false;
    own->probe_at_ns = 0;
    const PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *result = PyObject_CallMethod(
        self->carrier, "start", "iiiNNN", worker, turn, rank, view_of(packet, bytes),
        view_of(incoming, link->packet_bytes), view_of((void *)&own->arrived, 1));
    const qc_status status = status_of(self, rank, result);
    PyGILState_Release(gil);
    return status;
}

static qc_status ask(qc_link *link, const char *method, int worker, int turn, int rank) {
    python_link *self = (python_link *)link;
    const PyGILState_STATE gil = PyGILState_Ensure();
    const qc_status status = status_of(
        self, rank, PyObject_CallMethod(self->carrier, method, "iii", worker, turn, rank));
    PyGILState_Release(gil);
    return status;
}

static qc_status poll_exchange(qc_link *link, int worker, int turn, int rank, bool *done) {
    exchange *own = exchange_of(link, worker, turn, rank);
    qc_status status = QC_OK;
    if (!own->arrived) {
        const int64_t now_ns = qc_now_ns();
        if (own->probe_at_ns && now_ns >= own->probe_at_ns)
            status = ask(link, "probe", worker, turn, rank);
        if (now_ns >= own->probe_at_ns) own->probe_at_ns = now_ns + PROBE_NS;
    }
    /* A rank may send its last packet and leave just before a probe. */
    if (own->arrived && !own->is_done && status != QC_ERROR_INTERRUPTED) {
        status = ask(link, "finish", worker, turn, rank);
        own->is_done = true;
    }
    *done = own->is_done;
    return status;
}

static void destroy(qc_link *link) {
    python_link *self = (python_link *)link;
    const PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    PyObject *result = PyObject_CallMethod(self->carrier, "hang_up", NULL);
    if (result) { /* or else the carrier may still write to the memory, which has to stay */
        Py_DECREF(result);
        Py_DECREF(self->carrier);
        free(link->packets);
        free(self);
    }
    PyErr_Restore(type, error, traceback);
    PyGILState_Release(gil);
}

qc_status make_link(PyObject *carrier, const uint64_t *hosts, qc_comm_options *options,
                    qc_link **link) {
    options->window_bytes = 2 * QC_DEFAULT_WINDOW_BYTES; /* for fewer, longer packets */
    qc_status status = qc_settle_options(options);
    if (status) return status;
    const int exchanges = options->workers * QC_IN_FLIGHT * options->ranks;
    python_link *self = calloc(1, sizeof *self + (size_t)exchanges * sizeof(exchange));
    if (!self) return qc_fail_errno("allocate the link");
    self->link = (qc_link){
        .start = start, .poll = poll_exchange, .destroy = destroy, .wants_full_slots = true};
    status = qc_link_init(&self->link, options->rank, options->ranks, hosts, options->workers,
                          options->window_bytes);
    if (status) {
        free(self);
        return status;
    }
    const PyGILState_STATE gil = PyGILState_Ensure();
    self->carrier = Py_NewRef(carrier);
    PyGILState_Release(gil);
    *link = &self->link;
    options->ranks = self->link.host_ranks[self->link.host_of[options->rank]];
    options->rank = self->link.local_ranks[options->rank];
    return QC_OK;
}
