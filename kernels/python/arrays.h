/* NumPy arrays and torch tensors as plain memory. Neither library's headers are needed.
 *
 * Functions that return a bool raise an exception when it is false. */
#ifndef QC_PYTHON_ARRAYS_H
#define QC_PYTHON_ARRAYS_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <qcoll/qcoll.h>

/* A set of qc_type, with a bit for each. */
typedef unsigned type_set;

enum {
    ANY_FLOAT = 1 << QC_FP32 | 1 << QC_FP16 | 1 << QC_BF16,
    MX_SCALES = 1 << QC_TYPE_NONE,
};

typedef struct array {
    PyObject *object;
    void *data;
    size_t items;
    qc_type type;     /* the first of those asked for that its dtype can hold */
    Py_buffer buffer; /* of a NumPy array, which cannot be resized while this is held */
} array;

bool arrays_init(void);

/* `role` is the argument's name in messages. Release the array even if this fails. */
bool array_view(array *viewed, PyObject *object, const char *role, type_set types, bool is_written);
void array_release(array *viewed);

/* Tells autograd, which may have saved a tensor's old values for the backward pass. */
bool array_note_write(const array *written);

#endif
