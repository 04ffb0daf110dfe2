/* What the files of qcoll._native share. qcoll/_native.pyi has the module's signatures.
 *
 * Functions that return a bool raise an exception when it is false. */
#ifndef QC_PYTHON_NATIVE_H
#define QC_PYTHON_NATIVE_H

#include "python/arrays.h"
#include "python/handle.h"

/* ---- module.c ---- */

/* Raises what a status of handle.h stands for, unless a signal handler has raised something. */
bool succeeded(int status);

/* ---- operands.c ---- */

/* The arrays of one call. Start with all zero, and release them whatever happens. */
typedef struct operands {
    array input, scales, output;
    qc_call call; /* the functions below fill it in */
} operands;

void release_operands(operands *given);

/* From a qcoll.Format. */
bool read_format(PyObject *format, qc_format *read);

bool view_input(operands *given, PyObject *x);
bool view_output(operands *given, PyObject *out, const char *role);

/* In place of view_input(): codes and scales that hold so many elements in the call's format. */
bool view_quantized(operands *given, PyObject *codes, PyObject *scales, size_t elements,
                    bool are_written);

PyObject *quantize_into(PyObject *module, PyObject *arguments);
PyObject *dequantize_into(PyObject *module, PyObject *arguments);

/* ---- communicator.c ---- */

typedef struct handle_object {
    PyObject_HEAD qc_handle *handle;
    int rank, ranks;
} handle_object;

extern PyType_Spec handle_spec;

/* ---- joining.c ---- */

PyObject *find_hosts(PyObject *module, PyObject *arguments);
PyObject *open_handle(PyObject *self, PyObject *arguments, PyObject *keywords);
PyObject *join_hosts(PyObject *self, PyObject *arguments);

#endif
