/* The collective methods of qcoll._native.Handle, such as all_reduce(), written in C for speed. */
#include "python/native.h"
#include "tuning/tuning.h"

/* ---- Arguments ---- */

enum {
    X,
    OUT,
    FORMAT,
    SCALES,
    SUM,
    REDUCTION,
    FACTOR,
    INPUT_COUNTS,
    OUTPUT_COUNTS,
    ROOT,
    PARAMETERS
};
static const char *const parameters[PARAMETERS] = {
    "x",         "out",    "format",       "scales",        "sum",
    "reduction", "factor", "input_counts", "output_counts", "root"};

#define BIT(parameter) (1u << (parameter))
#define REDUCING (BIT(FORMAT) | BIT(SCALES) | BIT(SUM) | BIT(REDUCTION) | BIT(FACTOR))

typedef struct method {
    const char *name;
    qc_verb verb;
    int second; /* the second positional parameter, OUT or ROOT; the first is X */
    bool needs_second;
    unsigned keywords; /* the BIT() of each keyword-only parameter */
    bool is_quantized_by_handle;
} method;

/* The state of one method call while its Python arguments are turned into a qc_request. */
typedef struct invocation {
    const method *method;
    PyObject *arguments[PARAMETERS]; /* NULL for an argument that was not passed */
    int ranks;
    operands given;
    size_t (*counts)[QC_MAX_RANKS]; /* storage for input_counts and output_counts */
} invocation;

/* Parses a method's arguments by hand. Python's own parser needs a tuple and a dict, and building
 * them takes longer than a small collective. */
static bool read_arguments(const method *m, PyObject *const *passed, Py_ssize_t count,
                           PyObject *keywords, PyObject *read[PARAMETERS]) {
    if (count > 2)
        return PyErr_Format(PyExc_TypeError, "%s() takes at most 2 positional arguments", m->name);
    for (Py_ssize_t i = 0; i < count; i++)
        read[i ? m->second : X] = passed[i];
    const unsigned known = BIT(X) | BIT(m->second) | m->keywords;
    for (Py_ssize_t i = keywords ? PyTuple_Size(keywords) : 0; i--;) {
        PyObject *keyword = PyTuple_GetItem(keywords, i);
        int which = 0;
        while (which < PARAMETERS && (!(known & BIT(which)) || read[which] ||
                                      PyUnicode_CompareWithASCIIString(keyword, parameters[which])))
            which++;
        if (which == PARAMETERS)
            return PyErr_Format(PyExc_TypeError, "%s() got an unexpected or repeated argument %R",
                                m->name, keyword);
        read[which] = passed[count + i];
    }
    if (!read[X] || (m->needs_second && !read[m->second]))
        return PyErr_Format(PyExc_TypeError, "%s() needs the argument '%s'", m->name,
                            parameters[read[X] ? m->second : X]);
    for (int which = m->needs_second ? FORMAT : OUT; which < ROOT; which++)
        if (read[which] == Py_None && which != SUM && which != REDUCTION) read[which] = NULL;
    return true;
}

/* Sets `index` to the position of the string argument `which` in `words`, or to 0 if the argument
 * was not passed. */
static bool read_word(const invocation *in, int which, const char *const *words, int *index) {
    PyObject *word = in->arguments[which];
    char all[64] = "";
    for (*index = 0; word && words[*index]; ++*index)
        if (PyUnicode_Check(word) && !PyUnicode_CompareWithASCIIString(word, words[*index]))
            return true;
    if (!word) return true;
    for (size_t i = 0, length = 0; words[i]; i++)
        length += (size_t)snprintf(all + length, sizeof all - length, i ? ", %s" : "%s", words[i]);
    return PyErr_Format(PyExc_ValueError, "%s is %R; it must be one of %s", parameters[which], word,
                        all);
}

static bool read_reduction(invocation *in) {
    qc_call *call = &in->given.call;
    PyObject *format = in->arguments[FORMAT], *factor = in->arguments[FACTOR];
    int sum, reduction;
    if ((format && !read_format(format, &call->format)) ||
        !read_word(in, SUM, qc_sum_names, &sum) ||
        !read_word(in, REDUCTION, qc_reduction_names, &reduction))
        return false;
    call->sum = (qc_sum)sum;
    call->reduction = (qc_reduction)reduction;
    if (!factor != (reduction != QC_REDUCE_PREMUL_SUM))
        return PyErr_Format(PyExc_TypeError, "a factor and reduction='premul-sum' go together");
    if (factor) call->factor = PyFloat_AsDouble(factor);
    return !factor || !PyErr_Occurred();
}

static bool read_counts(const invocation *in, int which, const size_t **read) {
    if (!in->arguments[which]) return true;
    size_t *counts = in->counts[which - INPUT_COUNTS];
    PyObject *items = PySequence_Tuple(in->arguments[which]);
    if (items && PyTuple_Size(items) != in->ranks)
        PyErr_Format(PyExc_ValueError, "%s has %zd items; it needs one for each of %d ranks",
                     parameters[which], PyTuple_Size(items), in->ranks);
    for (int rank = 0; !PyErr_Occurred() && rank < in->ranks; rank++) {
        const Py_ssize_t count = PyNumber_AsSsize_t(PyTuple_GetItem(items, rank), PyExc_ValueError);
        if (count < 0 && !PyErr_Occurred())
            PyErr_Format(PyExc_ValueError, "%s[%d] is negative", parameters[which], rank);
        counts[rank] = (size_t)count;
    }
    Py_XDECREF(items);
    *read = counts;
    return !PyErr_Occurred();
}

static bool read_routes(invocation *in) {
    qc_call *call = &in->given.call;
    return read_counts(in, INPUT_COUNTS, &call->input_counts) &&
           read_counts(in, OUTPUT_COUNTS, &call->output_counts) &&
           (!in->arguments[ROOT] || PyArg_Parse(in->arguments[ROOT], "i", &call->root));
}

/* ---- Arrays ---- */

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

static bool view_in_place(operands *given, PyObject *x, type_set types) {
    if (!view_output(given, x, "x", types)) return false;
    given->call.elements = given->output.items;
    given->call.input = given->call.output;
    given->call.input_type = given->call.output_type;
    return true;
}

/* Returns how many elements the input of a sum must have, judging by the output. The input array's
 * own length may differ, since two 4-bit codes share a byte. */
static size_t summed_elements(const invocation *in) {
    const size_t *counts = in->given.call.input_counts;
    if (in->method->verb == QC_VERB_ALL_REDUCE) return in->given.output.items;
    size_t elements = 0;
    for (int rank = 0; rank < in->ranks; rank++)
        elements += counts ? counts[rank] : in->given.output.items;
    return elements;
}

static bool view_sum(invocation *in) {
    PyObject *const *arguments = in->arguments;
    operands *given = &in->given;
    if (!read_reduction(in)) return false;
    if (arguments[SCALES] && !arguments[OUT])
        return PyErr_Format(PyExc_TypeError,
                            "x holds codes, so the sum needs a float array: give out");
    if (arguments[SCALES] && !arguments[FORMAT])
        return PyErr_Format(PyExc_TypeError, "scales need a format");
    const type_set types = arguments[FORMAT] ? ANY_FLOAT : ANY_NUMBER;
    if (!arguments[OUT]) return view_in_place(given, arguments[X], types);

    if (!view_output(given, arguments[OUT], "out", types)) return false;
    const size_t elements = summed_elements(in);
    if (arguments[SCALES])
        return view_quantized(given, arguments[X], arguments[SCALES], elements, false);
    if (!view_input(given, arguments[X], types)) return false;
    if (in->method->verb == QC_VERB_ALL_REDUCE) return have_one_shape(arguments[X], arguments[OUT]);
    return given->input.items == elements || given->call.input_counts ||
           PyErr_Format(PyExc_ValueError, "x has %zu elements; it needs %d times out's %zu",
                        given->input.items, in->ranks, given->output.items);
}

static bool view_move(invocation *in) {
    operands *given = &in->given;
    PyObject *x = in->arguments[X], *out = in->arguments[OUT];
    if (!out) return view_in_place(given, x, ANY_DTYPE);
    if (!view_input(given, x, ANY_DTYPE) || !view_output(given, out, "out", ANY_DTYPE))
        return false;
    if (given->input.type != given->output.type || given->input.dtype != given->output.dtype)
        return PyErr_Format(PyExc_TypeError, "x and out must have the same dtype");
    if (in->method->verb != QC_VERB_ALL_GATHER || given->call.output_counts) return true;
    return given->output.items == given->input.items * (size_t)in->ranks ||
           PyErr_Format(PyExc_ValueError, "out has %zu elements; it needs %d times %zu",
                        given->output.items, in->ranks, given->input.items);
}

/* ---- Calls ---- */

/* Runs a collective and returns its output array, or NULL with an exception set. `are_viewed` is
 * false if checking the arguments has failed already; the arrays are then only released. */
static PyObject *run(PyObject *self, const method *m, operands *given, bool are_viewed) {
    qc_handle *handle = are_viewed ? handle_of(self) : NULL;
    const array *output = &given->output;
    PyObject *result = output->object;
    bool done = handle && (!result || array_note_write(output));
    if (done) {
        given->call.tag = output->dtype;
        const qc_request request = {m->verb, given->call, output->items, output->item_bytes,
                                    m->is_quantized_by_handle};
        PyThreadState *python = PyEval_SaveThread();
        const int status = qc_handle_run(handle, &request);
        PyEval_RestoreThread(python);
        done = succeeded(status);
    }
    release_operands(given);
    return done ? Py_NewRef(result ? result : Py_None) : NULL;
}

static PyObject *invoke(const method *m, PyObject *self, PyObject *const *passed, Py_ssize_t count,
                        PyObject *keywords) {
    const handle_object *object = (handle_object *)self;
    size_t counts[2][QC_MAX_RANKS];
    invocation in = {m, .ranks = object->ranks, .counts = counts};
    return run(self, m, &in.given,
               read_arguments(m, passed, count, keywords, in.arguments) && read_routes(&in) &&
                   (m->verb <= QC_VERB_REDUCE_SCATTER ? view_sum(&in) : view_move(&in)));
}

#define FAST_METHOD(function, ...)                                                                 \
    PyObject *function(PyObject *self, PyObject *const *passed, Py_ssize_t count,                  \
                       PyObject *keywords) {                                                       \
        static const method m = {__VA_ARGS__};                                                     \
        return invoke(&m, self, passed, count, keywords);                                          \
    }

FAST_METHOD(call_reduce_scatter, "reduce_scatter", QC_VERB_REDUCE_SCATTER, OUT, true,
            .keywords = REDUCING | BIT(INPUT_COUNTS))
FAST_METHOD(call_all_gather, "all_gather", QC_VERB_ALL_GATHER, OUT, true,
            .keywords = BIT(OUTPUT_COUNTS))
FAST_METHOD(call_broadcast, "broadcast", QC_VERB_BROADCAST, .second = ROOT)
FAST_METHOD(call_all_to_all, "all_to_all", QC_VERB_ALL_TO_ALL, OUT, true,
            .keywords = BIT(INPUT_COUNTS) | BIT(OUTPUT_COUNTS))

static PyObject *sum_in_place(PyObject *self, const method *m, PyObject *x, type_set types) {
    operands given = {0};
    return run(self, m, &given, view_in_place(&given, x, types));
}

/* The usual call, all_reduce(x), has no arguments to parse. */
PyObject *call_all_reduce(PyObject *self, PyObject *const *passed, Py_ssize_t count,
                          PyObject *keywords) {
    static const method m = {"all_reduce", QC_VERB_ALL_REDUCE, OUT, .keywords = REDUCING};
    return count == 1 && !keywords ? sum_in_place(self, &m, *passed, ANY_NUMBER)
                                   : invoke(&m, self, passed, count, keywords);
}

PyObject *sum_as_told(PyObject *self, PyObject *x) {
    static const method m = {.verb = QC_VERB_ALL_REDUCE, .is_quantized_by_handle = true};
    return sum_in_place(self, &m, x, ANY_FLOAT);
}

PyObject *call_barrier(PyObject *self, PyObject *Py_UNUSED(none)) {
    return run(self, &(method){.verb = QC_VERB_BARRIER}, &(operands){0}, true);
}
