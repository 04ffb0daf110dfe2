/* Checks that a call's arrays match in type and length, and implements quantize_into() and
 * dequantize_into() for Python. */
#include <string.h>

#include "format/format.h"
#include "python/native.h"

void release_operands(operands *given) {
    array_release(&given->input);
    array_release(&given->scales);
    array_release(&given->output);
}

bool read_format(PyObject *format, qc_format *read) {
    static PyObject *attribute;
    if (!attribute && !(attribute = PyUnicode_InternFromString("_packed"))) return false;
    PyObject *packed = PyObject_GetAttr(format, attribute);
    const bool is_format = packed && PyBytes_Size(packed) == sizeof *read;
    if (is_format) memcpy(read, PyBytes_AsString(packed), sizeof *read);
    Py_XDECREF(packed);
    if (is_format) return true;
    PyErr_Clear();
    return PyErr_Format(PyExc_TypeError,
                        "format is %R; it must be a qcoll.Format, such as Format('int8')", format);
}

bool view_input(operands *given, PyObject *x, type_set types) {
    if (!array_view(&given->input, x, "x", types, false)) return false;
    given->call.elements = given->input.items;
    given->call.input = given->input.data;
    given->call.input_type = given->input.type;
    return true;
}

bool view_output(operands *given, PyObject *out, const char *role, type_set types) {
    if (!array_view(&given->output, out, role, types, true)) return false;
    given->call.output = given->output.data;
    given->call.output_type = given->output.type;
    return true;
}

typedef struct outline {
    Py_ssize_t dimensions;
    /* The lengths of the first and last dimension. Both are 0 with fewer than two dimensions. */
    size_t first, columns;
} outline;

static outline outline_of(PyObject *shape) {
    outline found = {.dimensions = PyTuple_Size(shape)};
    if (found.dimensions < 2) return found;
    found.first = PyLong_AsSize_t(PyTuple_GetItem(shape, 0));
    found.columns = PyLong_AsSize_t(PyTuple_GetItem(shape, found.dimensions - 1));
    return found;
}

/* Checks that the shape of the scales fits the groups, which run through the codes in memory order.
 * Counting the scales is not enough: transposed scales, or one scale per row or column, can have
 * the right count. */
static bool scales_follow_groups(const operands *given, size_t group) {
    PyObject *codes_shape = PyObject_GetAttrString(given->input.object, "shape");
    PyObject *shape = codes_shape ? PyObject_GetAttrString(given->scales.object, "shape") : NULL;
    if (shape) {
        const outline codes = outline_of(codes_shape), scales = outline_of(shape);
        const size_t group_items = qc_codes_bytes(given->call.format, group);
        const bool is_flat =
            !scales.columns || !codes.columns || codes.columns == given->input.items;
        /* Codes of shape (rows, k * group_items) need scales of shape (rows, k) or (rows, k, 1).
         * Codes of shape (rows, k, group_items) may also have scales of shape (rows, k). */
        const bool is_by_row =
            codes.columns % group_items == 0 &&
            (scales.columns * group_items == codes.columns ||
             (scales.dimensions > codes.dimensions && scales.first == codes.first) ||
             (codes.columns == group_items && scales.dimensions < codes.dimensions));
        if (!is_flat && !is_by_row && !PyErr_Occurred())
            PyErr_Format(PyExc_ValueError,
                         "scales has shape %S, which is not one scale for each %zu consecutive "
                         "elements of codes of shape %S",
                         shape, group, codes_shape);
    }
    Py_XDECREF(codes_shape);
    Py_XDECREF(shape);
    return !PyErr_Occurred();
}

bool view_quantized(operands *given, PyObject *codes, PyObject *scales, size_t elements,
                    bool are_written) {
    qc_call *call = &given->call;
    const qc_format format = call->format;
    const type_set scale_types = format.scale == QC_SCALE_MX ? MX_SCALES : 1 << QC_FP32;
    if (!array_view(&given->input, codes, "codes", 1U << format.codes, are_written) ||
        !array_view(&given->scales, scales, "scales", scale_types, are_written))
        return false;

    const size_t code_items = qc_codes_bytes(format, elements), group = qc_format_group(format);
    const size_t scale_items = (elements + group - 1) / group;
    if (given->input.items != code_items)
        return PyErr_Format(PyExc_ValueError, "codes has %zu items, but out calls for %zu",
                            given->input.items, code_items);
    if (given->scales.items != scale_items)
        return PyErr_Format(PyExc_ValueError,
                            "scales has %zu items, but %zu elements in groups of %zu call for %zu",
                            given->scales.items, elements, group, scale_items);
    if (!are_written && !scales_follow_groups(given, group)) return false;
    call->elements = elements;
    call->input = given->input.data;
    call->scales = given->scales.data;
    call->input_type = format.codes;
    return true;
}

static bool dequantize(const operands *given) {
    const qc_call *call = &given->call;
    if (!array_note_write(&given->output)) return false;
    PyThreadState *python = PyEval_SaveThread();
    const qc_status status = qc_dequantize(call->format, call->elements, call->input, call->scales,
                                           call->output, call->output_type);
    PyEval_RestoreThread(python);
    return succeeded(status);
}

PyObject *dequantize_into(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *out, *codes, *scales, *format;
    operands given = {0};
    const bool done =
        PyArg_ParseTuple(arguments, "OOOO", &out, &codes, &scales, &format) &&
        read_format(format, &given.call.format) && view_output(&given, out, "out", ANY_FLOAT) &&
        view_quantized(&given, codes, scales, given.output.items, false) && dequantize(&given);
    release_operands(&given);
    return done ? Py_NewRef(Py_None) : NULL;
}

static bool quantize(const array *x, const operands *made) {
    PyThreadState *python = PyEval_SaveThread();
    const qc_status status = qc_quantize(made->call.format, x->items, x->data, x->type,
                                         made->input.data, made->scales.data);
    PyEval_RestoreThread(python);
    return succeeded(status);
}

PyObject *quantize_into(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *codes, *scales, *floats, *format;
    array x = {0};
    operands made = {0};
    const bool done = PyArg_ParseTuple(arguments, "OOOO", &codes, &scales, &floats, &format) &&
                      read_format(format, &made.call.format) &&
                      array_view(&x, floats, "x", ANY_FLOAT, false) &&
                      view_quantized(&made, codes, scales, x.items, true) && quantize(&x, &made);
    array_release(&x);
    release_operands(&made);
    return done ? Py_NewRef(Py_None) : NULL;
}
