/* qcoll._native: the public C API with the GIL released. It trusts the sizes that it is given;
 * the Python modules beside it check them. _native.pyi has the signatures. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "collective/comm.h"
#include "format/format.h"
#include "link.h"
#include "openmp.h"

static PyObject *broken_error;
static unsigned forks; /* between the import and this process; cheaper to ask than getpid() */

static void count_fork(void) {
    forks++;
}

static PyObject *result_of(qc_status status) {
    PyObject *kind = broken_error;
    switch (status) {
    /* From 3.12 on, the headers' Py_RETURN_NONE takes no reference, which 3.11 needs. */
    case QC_OK: return Py_NewRef(Py_None);
    case QC_ERROR_ARGUMENT:
    case QC_ERROR_UNSUPPORTED:
    case QC_ERROR_PROFILE: kind = PyExc_ValueError; break;
    case QC_ERROR_MEMORY: kind = PyExc_MemoryError; break;
    case QC_ERROR_SYSTEM: kind = PyExc_OSError; break;
    default: break;
    }
    return PyErr_Format(kind, "%s", qc_last_error());
}

/* ---- Operands ---- */

enum { INPUT, SCALES, OUTPUT, OPERANDS };

/* What every operation takes: (format, elements, input, type, scales, output, type). */
typedef struct operands {
    qc_call call;
    void *memory[OPERANDS];
    Py_buffer views[OPERANDS];
} operands;

static void release_operands(operands *given) {
    for (int i = 0; i < OPERANDS; i++)
        PyBuffer_Release(&given->views[i]);
}

static bool read_format(PyObject *bytes, qc_format *format) {
    const char *fields = PyBytes_AsString(bytes); /* four 32-bit integers */
    if (fields) memcpy(format, fields, sizeof *format);
    return fields;
}

/* Memory is an address, or an object with a buffer, which is held so that it cannot move. */
static bool hold_memory(operands *given, int which, PyObject *object) {
    if (PyLong_CheckExact(object)) {
        given->memory[which] = PyLong_AsVoidPtr(object);
    } else if (PyObject_GetBuffer(object, &given->views[which], PyBUF_SIMPLE) == 0) {
        given->memory[which] = given->views[which].buf;
    }
    return !PyErr_Occurred();
}

static bool hold_operands(PyObject *const *arguments, Py_ssize_t count, operands *given) {
    *given = (operands){.call.struct_bytes = sizeof(qc_call)};
    if (count != 7) return PyErr_BadArgument();
    qc_call *call = &given->call;
    call->elements = PyLong_AsSize_t(arguments[1]);
    call->input_type = (qc_type)PyLong_AsLong(arguments[3]);
    call->output_type = (qc_type)PyLong_AsLong(arguments[6]);
    if (PyErr_Occurred() || !read_format(arguments[0], &call->format) ||
        !hold_memory(given, INPUT, arguments[2]) || !hold_memory(given, SCALES, arguments[4]) ||
        !hold_memory(given, OUTPUT, arguments[5])) {
        release_operands(given);
        return false;
    }
    call->input = given->memory[INPUT];
    call->scales = given->memory[SCALES];
    call->output = given->memory[OUTPUT];
    return true;
}

static bool output_overlaps(const qc_call *call, const void *input, size_t input_bytes) {
    const uintptr_t output = (uintptr_t)call->output, start = (uintptr_t)input;
    const size_t output_bytes = call->elements * qc_float_bytes(call->output_type);
    return output < start + input_bytes && start < output + output_bytes;
}

/* Quantizes floats into new arrays, or dequantizes codes. */
static PyObject *convert(PyObject *Py_UNUSED(module), PyObject *const *arguments,
                         Py_ssize_t count) {
    operands given;
    if (!hold_operands(arguments, count, &given)) return NULL;
    const qc_call *call = &given.call;
    const bool from_codes = call->input_type == call->format.codes;
    if (from_codes &&
        (output_overlaps(call, call->input, qc_codes_bytes(call->format, call->elements)) ||
         output_overlaps(call, call->scales, qc_scales_bytes(call->format, call->elements)))) {
        release_operands(&given);
        return PyErr_Format(PyExc_ValueError, "out overlaps the codes or the scales");
    }
    PyThreadState *python = PyEval_SaveThread();
    const qc_status status =
        from_codes ? qc_dequantize(call->format, call->elements, call->input, call->scales,
                                   call->output, call->output_type)
                   : qc_quantize(call->format, call->elements, call->input, call->input_type,
                                 call->output, given.memory[SCALES]);
    PyEval_RestoreThread(python);
    release_operands(&given);
    return result_of(status);
}

static PyObject *is_valid(PyObject *Py_UNUSED(module), PyObject *bytes) {
    qc_format format;
    return read_format(bytes, &format) ? PyBool_FromLong(qc_scales_bytes(format, 1) > 0) : NULL;
}

static PyObject *types(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none)) {
    PyObject *rows = PyList_New(0);
    for (qc_type type = QC_FP32; rows && qc_type_names[type]; type++) {
        const char *scale = qc_is_float(type) ? NULL : qc_scale_names[qc_default_scale(type)];
        PyObject *row = Py_BuildValue("siizs", qc_type_names[type], (int)type, qc_types[type].bits,
                                      scale, qc_types[type].python_dtypes);
        if (!row || PyList_Append(rows, row) < 0) Py_CLEAR(rows);
        Py_XDECREF(row);
    }
    return rows;
}

/* ---- A rank's handle ---- */

/* The GIL guards all but the atomics, which qcoll's workers read. */
typedef struct handle {
    qc_comm *comm;
    unsigned forks;
    bool busy;
    pthread_t caller;
    PyThreadState *python; /* the caller's, while it is busy */
    atomic_bool closed;
    atomic_bool raised; /* a signal handler has raised an exception in this call */
} handle;

static const char handle_name[] = "qcoll.handle";

/* Python runs signal handlers on the main thread only, so the other workers read its answer. */
static bool should_stop(void *context) {
    handle *self = context;
    if (pthread_equal(self->caller, pthread_self()) && !self->raised) {
        PyEval_RestoreThread(self->python);
        self->raised = PyErr_CheckSignals() < 0;
        self->python = PyEval_SaveThread();
    }
    return self->raised || self->closed;
}

static void leave_comm(handle *self) {
    qc_comm *comm = self->comm;
    self->comm = NULL; /* first, since ending a link lets other threads run */
    /* A forked child has none of the threads that qc_comm_destroy() would join. */
    if (self->forks == forks) qc_comm_destroy(comm);
}

/* Releases the GIL, unless it raises and is false. */
static bool begin_call(handle *self) {
    const char *refusal = self->forks != forks ? "a communicator does not survive fork()"
                          : self->closed       ? "the communicator is closed"
                          : self->busy         ? "the communicator is in another call"
                                               : NULL;
    if (refusal) {
        PyErr_SetString(PyExc_RuntimeError, refusal);
        return false;
    }
    self->busy = true;
    self->caller = pthread_self();
    self->python = PyEval_SaveThread();
    return true;
}

static PyObject *end_call(handle *self, qc_status status) {
    PyEval_RestoreThread(self->python);
    self->busy = false;
    PyObject *result = NULL;
    if ((self->comm && self->comm->link && reraise_from_link(self->comm->link)) || self->raised)
        self->raised = false;
    else if (self->closed && status == QC_ERROR_INTERRUPTED)
        PyErr_SetString(broken_error, "the communicator was closed during the call");
    else
        result = result_of(status);
    if (self->closed) leave_comm(self);
    return result;
}

/* A path in a warning need not be UTF-8, and may be cut in the middle of a letter. */
static PyObject *warnings_of(const char *lines) {
    return PyUnicode_DecodeUTF8(lines, (Py_ssize_t)strlen(lines), "replace");
}

static PyObject *end_with_warnings(handle *self, qc_status status) {
    PyObject *done = end_call(self, status);
    if (!done) return NULL;
    Py_DECREF(done);
    return warnings_of(qc_comm_warnings(self->comm));
}

static PyObject *close_handle(PyObject *Py_UNUSED(module), PyObject *capsule) {
    handle *self = PyCapsule_GetPointer(capsule, handle_name);
    if (!self) return NULL;
    self->closed = true;
    const bool readable = !self->busy && self->comm && self->forks == forks;
    PyObject *warnings = warnings_of(readable ? qc_comm_warnings(self->comm) : "");
    if (!self->busy) leave_comm(self); /* else end_call() does */
    return warnings;
}

static void free_handle(PyObject *capsule) {
    handle *self = PyCapsule_GetPointer(capsule, handle_name);
    leave_comm(self);
    free(self);
}

/* It comes before join(), so that closing it can end the wait for the other ranks. */
static PyObject *new_handle(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none)) {
    handle *self = calloc(1, sizeof *self);
    if (!self) return PyErr_NoMemory();
    self->forks = forks;
    PyObject *capsule = PyCapsule_New(self, handle_name, free_handle);
    if (!capsule) free(self);
    return capsule;
}

static PyObject *join(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *capsule, *carrier;
    qc_comm_options options = {.struct_bytes = sizeof options, .interrupt = should_stop};
    const char *cpus, *nodes, *hosts;
    Py_ssize_t cpus_bytes, nodes_bytes, hosts_bytes;
    long long spin_us;
    int openmp;
    if (!PyArg_ParseTuple(arguments, "OsiiiIy#y#zsLpOy#", &capsule, &options.name, &options.rank,
                          &options.ranks, &options.workers, &options.timeout_ms, &cpus, &cpus_bytes,
                          &nodes, &nodes_bytes, &options.profile, &options.placement, &spin_us,
                          &openmp, &carrier, &hosts, &hosts_bytes))
        return NULL;
    options.spin_us = spin_us;
    options.parallel = openmp && options.workers > 1 ? find_openmp() : NULL;
    options.cpus = cpus_bytes ? (const int *)cpus : NULL;
    options.memory_nodes = nodes_bytes ? (const int *)nodes : NULL;
    options.memory_node_count = (int)((size_t)nodes_bytes / sizeof(int));

    handle *self = options.context = PyCapsule_GetPointer(capsule, handle_name);
    if (!self || !begin_call(self)) return NULL;
    qc_link *link = NULL;
    qc_status status =
        hosts_bytes ? make_link(carrier, (const uint64_t *)hosts, &options, &link) : QC_OK;
    if (!status) status = qc_comm_create_linked(&options, link, &self->comm);
    return end_with_warnings(self, status);
}

/* Across hosts, every rank has to follow what this gives on rank 0 before its first call. */
static PyObject *pack_tuning(PyObject *Py_UNUSED(module), PyObject *capsule) {
    handle *self = PyCapsule_GetPointer(capsule, handle_name);
    if (!self || !begin_call(self)) return NULL;
    qc_packed_tuning tuning;
    PyObject *done = end_call(self, qc_pack_tuning(self->comm, &tuning));
    PyObject *bytes =
        done ? PyBytes_FromStringAndSize(tuning.start, (Py_ssize_t)tuning.bytes) : NULL;
    Py_XDECREF(done);
    free(tuning.start);
    return bytes;
}

static PyObject *follow_tuning(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *capsule;
    char *start;
    Py_ssize_t bytes;
    if (!PyArg_ParseTuple(arguments, "Oy#", &capsule, &start, &bytes)) return NULL;
    handle *self = PyCapsule_GetPointer(capsule, handle_name);
    if (!self || !begin_call(self)) return NULL;
    return end_with_warnings(
        self, qc_follow_tuning(self->comm, (qc_packed_tuning){start, (size_t)bytes}));
}

/* Takes a handle, an index into `collectives`, a qc_sum, and operands. */
static PyObject *collective(PyObject *Py_UNUSED(module), PyObject *const *arguments,
                            Py_ssize_t count) {
    static qc_status (*const collectives[])(qc_comm *, const qc_call *) = {
        qc_all_reduce, qc_reduce_scatter, qc_all_gather};
    const size_t op = count < 3 ? SIZE_MAX : PyLong_AsSize_t(arguments[1]);
    if (op >= sizeof collectives / sizeof *collectives)
        return PyErr_Format(PyExc_TypeError, "no such collective");
    handle *self = PyCapsule_GetPointer(arguments[0], handle_name);
    const long sum = PyLong_AsLong(arguments[2]);
    operands given;
    if (!self || !hold_operands(arguments + 3, count - 3, &given)) return NULL;
    given.call.sum = (qc_sum)sum;
    PyObject *result =
        begin_call(self) ? end_call(self, collectives[op](self->comm, &given.call)) : NULL;
    release_operands(&given);
    return result;
}

static PyObject *barrier(PyObject *Py_UNUSED(module), PyObject *capsule) {
    handle *self = PyCapsule_GetPointer(capsule, handle_name);
    return self && begin_call(self) ? end_call(self, qc_barrier(self->comm)) : NULL;
}

static PyObject *set_timeout(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *capsule;
    unsigned timeout_ms;
    if (!PyArg_ParseTuple(arguments, "OI", &capsule, &timeout_ms)) return NULL;
    handle *self = PyCapsule_GetPointer(capsule, handle_name);
    if (!self || !begin_call(self)) return NULL;
    self->comm->windows.timeout_ns = timeout_ms * QC_MILLISECOND_NS;
    return end_call(self, QC_OK);
}

/* ---- The module ---- */

static PyMethodDef functions[] = {
    {"types", types, METH_NOARGS, NULL},
    {"is_valid", is_valid, METH_O, NULL},
    {"convert", (PyCFunction)(void (*)(void))convert, METH_FASTCALL, NULL},
    {"new_handle", new_handle, METH_NOARGS, NULL},
    {"join", join, METH_VARARGS, NULL},
    {"pack_tuning", pack_tuning, METH_O, NULL},
    {"follow_tuning", follow_tuning, METH_VARARGS, NULL},
    {"collective", (PyCFunction)(void (*)(void))collective, METH_FASTCALL, NULL},
    {"barrier", barrier, METH_O, NULL},
    {"set_timeout", set_timeout, METH_VARARGS, NULL},
    {"close", close_handle, METH_O, NULL},
    {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "qcoll._native", .m_size = -1,
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__native(void) {
    if (pthread_atfork(NULL, NULL, count_fork) != 0) return PyErr_NoMemory();
    broken_error = PyErr_NewExceptionWithDoc("qcoll.GroupError",
                                             "A rank was lost, timed out or disagreed. The "
                                             "communicator is broken and must be made again.",
                                             PyExc_RuntimeError, NULL);
    PyObject *module = broken_error ? PyModule_Create(&definition) : NULL;
    if (module && (PyModule_AddObjectRef(module, "GroupError", broken_error) < 0 ||
                   PyModule_AddStringConstant(module, "version", qc_version()) < 0))
        Py_CLEAR(module);
    return module;
}
