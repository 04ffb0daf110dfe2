/* Views NumPy arrays and torch tensors as plain memory, without either library's headers.
 *
 * A function here that returns false has raised a Python exception. */
#ifndef QC_PYTHON_ARRAYS_H
#define QC_PYTHON_ARRAYS_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <qcoll/qcoll.h>

/* A set of qc_type, with a bit for each. */
typedef unsigned type_set;

enum {
    ANY_FLOAT = 1 << QC_FP32 | 1 << QC_FP16 | 1 << QC_BF16,
    ANY_NUMBER = ANY_FLOAT | 1 << QC_FP64 | 1 << QC_INT32 | 1 << QC_INT64,
    ANY_DTYPE = ANY_NUMBER | 1 << QC_BYTE, /* any other dtype of plain memory is taken as bytes */
    MX_SCALES = 1 << QC_TYPE_NONE,
};

typedef struct array {
    PyObject *object;
    void *data;
    size_t items;
    qc_type type;      /* the first of array_view()'s `types` that the dtype can hold */
    size_t item_bytes; /* item_bytes and dtype are set only if the type is QC_BYTE */
    uint32_t dtype;    /* a hash of the dtype's name */
    bool has_version;  /* a tensor that is written and that autograd may track */
    Py_buffer buffer;  /* keeps a NumPy array from being resized until array_release() */
} array;

bool arrays_init(void);

/* Fills `viewed` from a NumPy array or a torch tensor, whose dtype must match one of `types`.
 * `role` is the argument's name in error messages. Call array_release() even if this fails. */
bool array_view(array *viewed, PyObject *object, const char *role, type_set types, bool is_written);
void array_release(array *viewed);

/* Tells torch's autograd that a tensor is being overwritten, so that backward() raises an error if
 * it needs the old values. Does nothing for a NumPy array. */
bool array_note_write(const array *written);

#endif
