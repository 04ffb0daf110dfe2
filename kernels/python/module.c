/* qcoll._native, the package's compiled part. It releases the GIL while it works or waits. */
#include "python/native.h"

#include "collective/comm.h"
#include "format/format.h"

static PyObject *group_error;

bool succeeded(int status) {
    if (!status || PyErr_Occurred()) return !status;
    PyObject *kind = group_error;
    switch (status) {
    case QC_ERROR_ARGUMENT:
    case QC_ERROR_UNSUPPORTED:
    case QC_ERROR_PROFILE: kind = PyExc_ValueError; break;
    case QC_ERROR_MEMORY: kind = PyExc_MemoryError; break;
    case QC_ERROR_SYSTEM: kind = PyExc_OSError; break;
    case QC_HANDLE_BUSY:
    case QC_HANDLE_CLOSED:
    case QC_HANDLE_INHERITED: kind = PyExc_RuntimeError; break;
    default: break;
    }
    return PyErr_Format(kind, "%s", qc_last_error());
}

static PyObject *is_valid(PyObject *Py_UNUSED(module), PyObject *given) {
    qc_format format;
    return read_format(given, &format) ? PyBool_FromLong(qc_scales_bytes(format, 1) > 0) : NULL;
}

/* Checks the input array of Python's quantize() or dequantize(), which then allocate outputs of a
 * matching shape. */
static PyObject *check_array(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *object, *given_format;
    int holds_codes;
    qc_format format;
    array viewed = {0};
    const bool is_good = PyArg_ParseTuple(arguments, "OOp", &object, &given_format, &holds_codes) &&
                         read_format(given_format, &format) &&
                         array_view(&viewed, object, holds_codes ? "codes" : "x",
                                    holds_codes ? 1U << format.codes : ANY_FLOAT, false);
    array_release(&viewed);
    /* Avoid Py_RETURN_NONE: built with Python 3.12's headers it does not increment None's reference
     * count, which would crash Python 3.11. */
    return is_good ? Py_NewRef(Py_None) : NULL;
}

static PyObject *code_types(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none)) {
    PyObject *rows = PyList_New(0);
    for (qc_type type = QC_FIRST_CODE_TYPE; rows && qc_is_code(type); type++) {
        PyObject *row =
            Py_BuildValue("siiss", qc_type_names[type], (int)type, qc_types[type].bits,
                          qc_scale_names[qc_default_scale(type)], qc_types[type].python_dtypes);
        if (!row || PyList_Append(rows, row) < 0) Py_CLEAR(rows);
        Py_XDECREF(row);
    }
    return rows;
}

static PyObject *finish_records(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none)) {
    qc_record_finish_all();
    return Py_NewRef(Py_None);
}

static PyMethodDef functions[] = {
    {"finish_records", finish_records, METH_NOARGS, NULL},
    {"code_types", code_types, METH_NOARGS, NULL},
    {"is_valid", is_valid, METH_O, NULL},
    {"check_array", check_array, METH_VARARGS, NULL},
    {"quantize_into", quantize_into, METH_VARARGS, NULL},
    {"dequantize_into", dequantize_into, METH_VARARGS, NULL},
    {"find_hosts", find_hosts, METH_VARARGS, NULL},
    {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "qcoll._native", .m_size = -1,
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__native(void) {
    group_error = PyErr_NewExceptionWithDoc("qcoll.GroupError",
                                            "A rank was lost, timed out or disagreed. The "
                                            "communicator is broken and must be made again.",
                                            PyExc_RuntimeError, NULL);
    PyObject *handle_type = group_error && arrays_init() ? PyType_FromSpec(&handle_spec) : NULL;
    PyObject *module = handle_type ? PyModule_Create(&definition) : NULL;
    if (module && (PyModule_AddObjectRef(module, "GroupError", group_error) < 0 ||
                   PyModule_AddObjectRef(module, "Handle", handle_type) < 0 ||
                   PyModule_AddStringConstant(module, "version", qc_version()) < 0))
        Py_CLEAR(module);
    Py_XDECREF(handle_type);
    return module;
}
