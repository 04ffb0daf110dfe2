/* What the files of qcoll._native share. qcoll/_native.pyi has the module's signatures.
 *
 * A function here that returns false has raised a Python exception. */
#ifndef QC_PYTHON_NATIVE_H
#define QC_PYTHON_NATIVE_H

#include "python/arrays.h"
#include "python/handle.h"

/* ---- module.c ---- */

/* Returns true if `status` is QC_OK. Otherwise raises the Python exception that matches the
 * qc_status or QC_HANDLE_ status, unless a signal handler has raised one already. */
bool succeeded(int status);

/* ---- operands.c ---- */

/* The arrays of one call. Initialize it to zero, and always call release_operands(). */
typedef struct operands {
    array input, scales, output;
    qc_call call; /* the view_*() functions put the arrays' addresses and types here */
} operands;

void release_operands(operands *given);

bool read_format(PyObject *format, qc_format *read);

bool view_input(operands *given, PyObject *x, type_set types);
bool view_output(operands *given, PyObject *out, const char *role, type_set types);

/* Puts the arrays `codes` and `scales` into given->input and given->scales. Their lengths must be
 * right for `elements` values in given->call.format. */
bool view_quantized(operands *given, PyObject *codes, PyObject *scales, size_t elements,
                    bool are_written);

PyObject *quantize_into(PyObject *module, PyObject *arguments);
PyObject *dequantize_into(PyObject *module, PyObject *arguments);

/* ---- collectives.c ---- */

typedef PyObject *fast_method(PyObject *self, PyObject *const *passed, Py_ssize_t count,
                              PyObject *keywords);
fast_method call_all_reduce, call_reduce_scatter, call_all_gather, call_broadcast, call_all_to_all;
PyObject *call_barrier(PyObject *self, PyObject *none);
PyObject *sum_as_told(PyObject *self, PyObject *x);

/* ---- communicator.c ---- */

typedef struct handle_object {
    PyObject_HEAD qc_handle *handle;
    int rank, ranks;
} handle_object;

extern PyType_Spec handle_spec;

qc_handle *handle_of(PyObject *self);

/* ---- joining.c ---- */

PyObject *find_hosts(PyObject *module, PyObject *arguments);
PyObject *open_handle(PyObject *self, PyObject *arguments, PyObject *keywords);
PyObject *join_hosts(PyObject *self, PyObject *arguments);

#endif
