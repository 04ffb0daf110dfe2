/* qcoll._native.Handle, the base of qcoll.Communicator. Its collectives run no Python code. */
#include <stdlib.h>
#include <string.h>

#include "python/native.h"
#include "torch/operators.h"
#include "tuning/tuning.h"

/* ---- Arguments ---- */

enum { X, OUT, FORMAT, SCALES, SUM, PARAMETERS };
static const char *const parameters[PARAMETERS] = {"x", "out", "format", "scales", "sum"};

typedef struct signature {
    const char *name;
    /* How many of `parameters` the method requires and accepts. Only two may be positional. */
    int needed, known;
} signature;

/* Parses a method's arguments without Python's parser, whose tuple and dict take longer to build
 * than a small collective takes. An optional array or format is NULL if it is absent or None. */
static bool read_arguments(signature method, PyObject *const *given, Py_ssize_t count,
                           PyObject *keywords, PyObject *read[PARAMETERS]) {
    if (count > OUT + 1)
        return PyErr_Format(PyExc_TypeError, "%s() takes at most 2 positional arguments",
                            method.name);
    for (Py_ssize_t i = 0; i < count; i++)
        read[i] = given[i];
    for (Py_ssize_t i = keywords ? PyTuple_Size(keywords) : 0; i--;) {
        PyObject *keyword = PyTuple_GetItem(keywords, i);
        int which = (int)count;
        while (which < method.known && PyUnicode_CompareWithASCIIString(keyword, parameters[which]))
            which++;
        if (which == method.known)
            return PyErr_Format(PyExc_TypeError, "%s() got an unexpected or repeated argument %R",
                                method.name, keyword);
        read[which] = given[count + i];
    }
    for (int which = 0; which < SUM; which++) {
        if (which < method.needed && !read[which])
            return PyErr_Format(PyExc_TypeError, "%s() needs the argument '%s'", method.name,
                                parameters[which]);
        if (which >= method.needed && read[which] == Py_None) read[which] = NULL;
    }
    return true;
}

static bool read_sum(PyObject *name, qc_sum *sum) {
    for (*sum = QC_SUM_EXACT; PyUnicode_Check(name) && qc_sum_names[*sum]; ++*sum)
        if (!PyUnicode_CompareWithASCIIString(name, qc_sum_names[*sum])) return true;
    return PyErr_Format(PyExc_ValueError, "sum is %R; it must be one of %s, %s", name,
                        qc_sum_names[QC_SUM_EXACT], qc_sum_names[QC_SUM_PER_HOST]);
}

static bool have_one_shape(PyObject *x, PyObject *out) {
    PyObject *shapes[2] = {NULL, NULL};
    for (int i = 0; i < 2 && !PyErr_Occurred(); i++) {
        PyObject *shape = PyObject_GetAttrString(i ? out : x, "shape");
        shapes[i] = shape ? PySequence_Tuple(shape) : NULL;
        Py_XDECREF(shape);
    }
    if (shapes[1] && PyObject_RichCompareBool(shapes[0], shapes[1], Py_NE) == 1)
        PyErr_Format(PyExc_ValueError, "x has shape %S, but out has %S", shapes[0], shapes[1]);
    Py_XDECREF(shapes[0]);
    Py_XDECREF(shapes[1]);
    return !PyErr_Occurred();
}

static bool view_in_place(operands *given, PyObject *x) {
    if (!view_output(given, x, "x")) return false;
    given->call.elements = given->output.items;
    given->call.input = given->call.output;
    given->call.input_type = given->call.output_type;
    return true;
}

/* Views the arguments of an all-reduce or a reduce-scatter. The input must have `slices` times the
 * elements of the output. */
static bool view_sum(operands *given, PyObject *const *arguments, bool scatters, size_t slices) {
    if ((arguments[FORMAT] && !read_format(arguments[FORMAT], &given->call.format)) ||
        (arguments[SUM] && !read_sum(arguments[SUM], &given->call.sum)))
        return false;
    if (arguments[SCALES] && !arguments[OUT])
        return PyErr_Format(PyExc_TypeError,
                            "x holds codes, so the sum needs a float array: give out");
    if (arguments[SCALES] && !arguments[FORMAT])
        return PyErr_Format(PyExc_TypeError, "scales need a format");
    if (!arguments[OUT]) return view_in_place(given, arguments[X]);

    if (!view_output(given, arguments[OUT], "out")) return false;
    const size_t elements = given->output.items * slices;
    if (arguments[SCALES])
        return view_quantized(given, arguments[X], arguments[SCALES], elements, false);
    if (!view_input(given, arguments[X]) ||
        (!scatters && !have_one_shape(arguments[X], arguments[OUT])))
        return false;
    return given->input.items == elements ||
           PyErr_Format(PyExc_ValueError, "x has %zu elements; it needs %zu times out's %zu",
                        given->input.items, slices, given->output.items);
}

static bool view_gather(operands *given, PyObject *const *arguments, int ranks) {
    if (!view_input(given, arguments[X]) || !view_output(given, arguments[OUT], "out"))
        return false;
    if (given->input.type != given->output.type)
        return PyErr_Format(PyExc_TypeError, "x and out must have the same dtype");
    return given->output.items == given->input.items * (size_t)ranks ||
           PyErr_Format(PyExc_ValueError, "out has %zu elements; it needs %d times %zu",
                        given->output.items, ranks, given->input.items);
}

/* ---- Collectives ---- */

static qc_handle *handle_of(PyObject *self) {
    qc_handle *handle = ((handle_object *)self)->handle;
    if (!handle) PyErr_SetString(PyExc_RuntimeError, "the communicator has not been opened");
    return handle;
}

/* Runs a collective and returns its output, or NULL if the arrays were refused (`are_viewed` is
 * false). A NULL `collective` means an all-reduce with the handle's own quantization settings. */
static PyObject *run(PyObject *self, qc_collective_fn *collective, operands *given,
                     bool are_viewed) {
    qc_handle *handle = are_viewed ? handle_of(self) : NULL;
    PyObject *output = given->output.object;
    bool done = handle && (!output || array_note_write(&given->output));
    if (done) {
        const qc_call *call = &given->call;
        PyThreadState *python = PyEval_SaveThread();
        const int status = collective
                               ? qc_handle_call(handle, collective, call)
                               : qc_handle_reduce(handle, false, QC_REDUCE_SUM, call->output,
                                                  call->input, call->elements, call->input_type);
        PyEval_RestoreThread(python);
        done = succeeded(status);
    }
    release_operands(given);
    return done ? Py_NewRef(output ? output : Py_None) : NULL;
}

#define FAST_METHOD(name)                                                                          \
    static PyObject *name(PyObject *self, PyObject *const *passed, Py_ssize_t count,               \
                          PyObject *keywords)

FAST_METHOD(all_reduce) {
    PyObject *arguments[PARAMETERS] = {0};
    operands given = {0};
    const signature method = {"all_reduce", 1, PARAMETERS};
    return run(self, qc_all_reduce, &given,
               read_arguments(method, passed, count, keywords, arguments) &&
                   view_sum(&given, arguments, false, 1));
}

FAST_METHOD(reduce_scatter) {
    PyObject *arguments[PARAMETERS] = {0};
    operands given = {0};
    const signature method = {"reduce_scatter", 2, PARAMETERS};
    return run(self, qc_reduce_scatter, &given,
               read_arguments(method, passed, count, keywords, arguments) &&
                   view_sum(&given, arguments, true, (size_t)((handle_object *)self)->ranks));
}

FAST_METHOD(all_gather) {
    PyObject *arguments[PARAMETERS] = {0};
    operands given = {0};
    const signature method = {"all_gather", 2, 2};
    return run(self, qc_all_gather, &given,
               read_arguments(method, passed, count, keywords, arguments) &&
                   view_gather(&given, arguments, ((handle_object *)self)->ranks));
}

static PyObject *sum_as_told(PyObject *self, PyObject *x) {
    operands given = {0};
    return run(self, NULL, &given, view_in_place(&given, x));
}

static qc_status call_barrier(qc_comm *comm, const qc_call *Py_UNUSED(call)) {
    return qc_barrier(comm);
}

static PyObject *barrier(PyObject *self, PyObject *Py_UNUSED(none)) {
    return run(self, call_barrier, &(operands){0}, true);
}

/* ---- Other methods ---- */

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
    /* Replace bad bytes: a path need not be UTF-8, and may be cut within a character. */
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

/* Postpones an exception from a signal handler, such as SystemExit, until the operator has
 * returned. Otherwise torch would replace it with the operator's own error. */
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
    {"all_reduce", AS_METHOD(all_reduce), METH_FASTCALL | METH_KEYWORDS,
     "all_reduce($self, x, out=None, *, format=None, scales=None, sum='exact')\n--\n\n"
     "Sums every rank's `x` into `out`, by default `x` itself, and returns that.\n\n"
     "With a `format`, floats are quantized on the way. With `scales` too, `x` holds codes.\n"
     "With `sum=\"per-host\"` only what leaves a host is quantized, which here is nothing."},
    {"reduce_scatter", AS_METHOD(reduce_scatter), METH_FASTCALL | METH_KEYWORDS,
     "reduce_scatter($self, x, out, *, format=None, scales=None, sum='exact')\n--\n\n"
     "Like all_reduce, but `out` gets only the rank-th of `ranks` equal slices of the sum."},
    {"all_gather", AS_METHOD(all_gather), METH_FASTCALL | METH_KEYWORDS,
     "all_gather($self, x, out)\n--\n\n"
     "Fills `out` with every rank's `x`, unchanged and in rank order, and returns it."},
    {"barrier", barrier, METH_NOARGS,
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
