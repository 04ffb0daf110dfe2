/* Opens a qcoll._native.Handle and joins its ranks. Ranks on several hosts exchange the messages
 * for joining through a carrier: a Python object with all_gather(), broadcast() and make_link(). */
#include "python/native.h"

#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "python/openmp.h"

/* Runs Python's signal handlers if this is the main thread, and returns whether one raised an
 * exception. The exception stays set, so that it reaches the Python caller. */
static bool run_signal_handlers(void *Py_UNUSED(context)) {
    if (syscall(SYS_gettid) != getpid()) return false;
    const PyGILState_STATE gil = PyGILState_Ensure();
    const bool raised = PyErr_CheckSignals() < 0;
    PyGILState_Release(gil);
    return raised;
}

static int convert_format(PyObject *format, void *read) {
    return format == Py_None || read_format(format, read);
}

PyObject *open_handle(PyObject *self, PyObject *arguments, PyObject *keywords) {
    static char *names[] = {"name",    "rank",   "ranks",        "workers",      "timeout_ms",
                            "profile", "joins",  "cpus",         "memory_nodes", "placement",
                            "spin_us", "openmp", "window_bytes", "format",       "min_elements",
                            "sum",     NULL};
    qc_comm_options options = {.struct_bytes = sizeof options, .interrupt = run_signal_handlers};
    qc_quantizing quantizing = {0};
    Py_ssize_t cpus_bytes = 0, nodes_bytes = 0;
    int joins, openmp = false;
    if (!PyArg_ParseTupleAndKeywords(
            arguments, keywords, "siiiIyp|y#y#zLpnO&ni", names, &options.name, &options.rank,
            &options.ranks, &options.workers, &options.timeout_ms, &options.profile, &joins,
            &options.cpus, &cpus_bytes, &options.memory_nodes, &nodes_bytes, &options.placement,
            &options.spin_us, &openmp, &options.window_bytes, convert_format, &quantizing.format,
            &quantizing.min_elements, &quantizing.sum))
        return NULL;
    if (openmp && options.workers > 1) options.parallel = find_openmp();
    if (!cpus_bytes) options.cpus = NULL;
    options.memory_node_count = (int)((size_t)nodes_bytes / sizeof(int));

    handle_object *object = (handle_object *)self;
    if (object->handle) return PyErr_Format(PyExc_RuntimeError, "the communicator is open already");
    if (!(object->handle = qc_handle_create(&options, quantizing))) return PyErr_NoMemory();
    object->rank = options.rank;
    object->ranks = options.ranks;
    PyThreadState *python = PyEval_SaveThread();
    const int status = joins ? qc_handle_join(object->handle, NULL, NULL) : QC_OK;
    PyEval_RestoreThread(python);
    return succeeded(status) ? Py_NewRef(Py_None) : NULL;
}

/* ---- Joining through a carrier ---- */

/* Lets libqcoll reach the other ranks through a Python object. Its callbacks take the GIL. */
typedef struct python_carrier {
    qc_carrier carrier;
    PyObject *object;
} python_carrier;

/* Calls the Python object's `method` with this rank's bytes, and copies the result to `all`. */
static qc_status share(qc_carrier *carrier, const char *method, const void *own, size_t bytes,
                       void *all, size_t all_bytes) {
    const PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *object = ((python_carrier *)carrier)->object;
    PyObject *result =
        PyErr_Occurred() ? NULL : PyObject_CallMethod(object, method, "y#", own, (Py_ssize_t)bytes);
    const bool is_whole = result && PyBytes_Size(result) == (Py_ssize_t)all_bytes;
    if (is_whole) memcpy(all, PyBytes_AsString(result), all_bytes);
    Py_XDECREF(result);
    PyGILState_Release(gil);
    return is_whole ? QC_OK : qc_handle_set_error(QC_ERROR_PEER_LOST, "cannot reach the others");
}

static qc_status all_gather(qc_carrier *carrier, const void *own, size_t bytes, void *all) {
    return share(carrier, "all_gather", own, bytes, all, bytes * (size_t)carrier->ranks);
}

static qc_status broadcast(qc_carrier *carrier, void *data, size_t bytes) {
    return share(carrier, "broadcast", data, bytes, data, bytes);
}

static qc_status make_link(qc_carrier *carrier, const qc_link *peers, int workers, qc_link **link) {
    const PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *given = PyCapsule_New((void *)peers, "qc_link", NULL);
    PyObject *made = given ? PyObject_CallMethod(((python_carrier *)carrier)->object, "make_link",
                                                 "Oi", given, workers)
                           : NULL;
    *link = made ? PyCapsule_GetPointer(made, "qc_link") : NULL;
    Py_XDECREF(given);
    Py_XDECREF(made);
    PyGILState_Release(gil);
    return *link ? QC_OK : qc_handle_set_error(QC_ERROR_SYSTEM, "cannot link the hosts");
}

static python_carrier carrier_of(PyObject *object, int rank, int ranks) {
    return (python_carrier){{rank, ranks, all_gather, broadcast, make_link}, object};
}

PyObject *find_hosts(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *object;
    int rank, ranks, island;
    if (!PyArg_ParseTuple(arguments, "Oiii", &object, &rank, &ranks, &island)) return NULL;
    python_carrier given = carrier_of(object, rank, ranks);
    uint64_t hosts[QC_MAX_RANKS];
    PyThreadState *python = PyEval_SaveThread();
    const qc_status status = qc_find_hosts(&given.carrier, island, hosts);
    PyEval_RestoreThread(python);
    if (!succeeded(status)) return NULL;
    return PyBytes_FromStringAndSize((const char *)hosts, ranks * (Py_ssize_t)sizeof *hosts);
}

PyObject *join_hosts(PyObject *self, PyObject *arguments) {
    const handle_object *object = (handle_object *)self;
    python_carrier given = carrier_of(NULL, object->rank, object->ranks);
    const uint64_t *hosts;
    Py_ssize_t bytes;
    if (!PyArg_ParseTuple(arguments, "Oy#", &given.object, &hosts, &bytes)) return NULL;
    PyThreadState *python = PyEval_SaveThread();
    const int status = qc_handle_join(object->handle, &given.carrier, hosts);
    PyEval_RestoreThread(python);
    return succeeded(status) ? Py_NewRef(Py_None) : NULL;
}
