/* qcoll._native.Handle, the base of qcoll.Communicator. */
#include <stdlib.h>
#include <string.h>

#include "python/native.h"
#include "torch/operators.h"

qc_handle *handle_of(PyObject *self) {
    qc_handle *handle = ((handle_object *)self)->handle;
    if (!handle) PyErr_SetString(PyExc_RuntimeError, "the communicator has not been opened");
    return handle;
}

static PyObject *close_handle(PyObject *self, PyObject *Py_UNUSED(none)) {
    qc_handle *handle = handle_of(self);
    if (!handle) return NULL;
    PyThreadState *python = PyEval_SaveThread();
    qc_operators_remove(handle);
    qc_handle_close(handle);
    PyEval_RestoreThread(python);
    return Py_NewRef(Py_None);
}

static PyObject *take_warnings(PyObject *self, PyObject *Py_UNUSED(none)) {
    qc_handle *handle = handle_of(self);
    if (!handle) return NULL;
    /* Decode with "replace", since a warning may quote a file path that is not UTF-8, or that was
     * truncated within a character. */
    char *lines = qc_handle_take_warnings(handle);
    PyObject *text = PyUnicode_DecodeUTF8(lines, lines ? (Py_ssize_t)strlen(lines) : 0, "replace");
    free(lines);
    return text;
}

static PyObject *as_capsule(PyObject *self, PyObject *Py_UNUSED(none)) {
    qc_handle *handle = handle_of(self);
    return handle ? PyCapsule_New(handle, "qc_handle", NULL) : NULL;
}

static int raise_again(void *exception) {
    PyErr_SetObject((PyObject *)Py_TYPE((PyObject *)exception), exception);
    Py_DECREF((PyObject *)exception);
    return -1;
}

/* Called when a signal handler's exception, such as SystemExit, interrupts one of qcoll's torch
 * operators. Raises the exception again after the operator has returned, since torch would
 * otherwise replace it with the operator's own error. */
static void postpone_exception(void) {
    const PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *kind, *exception, *traceback;
    PyErr_Fetch(&kind, &exception, &traceback);
    PyErr_NormalizeException(&kind, &exception, &traceback);
    if (exception && Py_AddPendingCall(raise_again, exception) < 0) Py_DECREF(exception);
    Py_XDECREF(kind);
    Py_XDECREF(traceback);
    PyGILState_Release(gil);
}

static PyObject *serve_operators(PyObject *self, PyObject *number) {
    qc_handle *handle = handle_of(self);
    const int64_t key = handle ? PyLong_AsLongLong(number) : 0;
    if (PyErr_Occurred()) return NULL;
    const int ranks = ((handle_object *)self)->ranks;
    const qc_status status = qc_operators_add(handle, ranks, key, postpone_exception);
    return succeeded(status) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *get_rank(PyObject *self, void *Py_UNUSED(closure)) {
    return PyLong_FromLong(((handle_object *)self)->rank);
}

static PyObject *get_ranks(PyObject *self, void *Py_UNUSED(closure)) {
    return PyLong_FromLong(((handle_object *)self)->ranks);
}

static void free_handle(PyObject *self) {
    PyTypeObject *type = Py_TYPE(self);
    qc_handle_release(((handle_object *)self)->handle);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
    Py_DECREF(type);
}

#define AS_METHOD(function) (PyCFunction)(void (*)(void))(function)

static PyMethodDef methods[] = {
    {"all_reduce", AS_METHOD(call_all_reduce), METH_FASTCALL | METH_KEYWORDS,
     "all_reduce($self, x, out=None, *, format=None, scales=None, sum='exact', reduction='sum', "
     "factor=None)\n--\n\n"
     "Sums every rank's `x` into `out`, by default `x` itself, and returns that.\n\n"
     "With a `format`, floats are quantized on the way. With `scales` too, `x` holds codes.\n"
     "With `sum=\"per-host\"` only what leaves a host is quantized, which here is nothing.\n"
     "`reduction` may also be 'mean', 'max', 'min', or 'premul-sum' with this rank's `factor`."},
    {"reduce_scatter", AS_METHOD(call_reduce_scatter), METH_FASTCALL | METH_KEYWORDS,
     "reduce_scatter($self, x, out, *, format=None, scales=None, sum='exact', reduction='sum', "
     "factor=None, input_counts=None)\n--\n\n"
     "Like all_reduce, but `out` gets only the rank-th slice of the result.\n\n"
     "The slices are equally long, unless `input_counts` gives each rank's elements."},
    {"all_gather", AS_METHOD(call_all_gather), METH_FASTCALL | METH_KEYWORDS,
     "all_gather($self, x, out, *, output_counts=None)\n--\n\n"
     "Fills `out` with every rank's `x`, unchanged and in rank order, and returns it.\n\n"
     "If the ranks' `x` differ in length, `output_counts` gives each one's elements."},
    {"broadcast", AS_METHOD(call_broadcast), METH_FASTCALL | METH_KEYWORDS,
     "broadcast($self, x, root=0)\n--\n\n"
     "Overwrites `x` with that of the rank `root`, and returns it."},
    {"all_to_all", AS_METHOD(call_all_to_all), METH_FASTCALL | METH_KEYWORDS,
     "all_to_all($self, x, out, *, input_counts=None, output_counts=None)\n--\n\n"
     "Sends slice r of `x` to rank r, fills `out` with what arrives in rank order, and returns "
     "it.\n\n"
     "The slices are equally long, unless the counts give their elements. With zeros among\n"
     "those, this is a gather or a scatter."},
    {"barrier", call_barrier, METH_NOARGS,
     "barrier($self)\n--\n\nReturns when every rank has called it."},
    {"_open", AS_METHOD(open_handle), METH_VARARGS | METH_KEYWORDS, NULL},
    {"_join_hosts", join_hosts, METH_VARARGS, NULL},
    {"_sum_as_told", sum_as_told, METH_O, NULL},
    {"_serve_operators", serve_operators, METH_O, NULL},
    {"_as_capsule", as_capsule, METH_NOARGS, NULL},
    {"_take_warnings", take_warnings, METH_NOARGS, NULL},
    {"_close", close_handle, METH_NOARGS, NULL},
    {0},
};

static PyGetSetDef properties[] = {
    {.name = "rank", .get = get_rank},
    {.name = "ranks", .get = get_ranks},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_methods, methods},
    {Py_tp_getset, properties},
    {Py_tp_dealloc, free_handle},
    {0},
};

PyType_Spec handle_spec = {"qcoll._native.Handle", sizeof(handle_object), 0,
                           Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
