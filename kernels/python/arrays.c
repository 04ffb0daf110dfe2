#include "python/arrays.h"

#include <stdio.h>
#include <string.h>

#include "format/format.h"

/* ---- Python's objects ---- */

static PyObject *ndarray, *types_by_dtype, *dtype_name, *requires_grad_name;

bool arrays_init(void) {
    PyObject *numpy = PyImport_ImportModule("numpy");
    ndarray = numpy ? PyObject_GetAttrString(numpy, "ndarray") : NULL;
    Py_XDECREF(numpy);
    return ndarray && (types_by_dtype = PyDict_New()) &&
           (dtype_name = PyUnicode_InternFromString("dtype")) &&
           (requires_grad_name = PyUnicode_InternFromString("requires_grad"));
}

/* Caches the C function behind a Python method without arguments, such as Tensor.numel, for later
 * calls on objects of the same class. The lookup takes as long as the method itself. */
typedef struct method {
    const char *name;
    PyObject *of_class;
    PyCFunction function;
} method;

static PyObject *call_method(PyObject *object, method *wanted) {
    PyObject *its_class = (PyObject *)Py_TYPE(object);
    if (wanted->function && its_class == wanted->of_class) return wanted->function(object, NULL);
    PyObject *bound = PyObject_GetAttrString(object, wanted->name);
    if (bound && PyCFunction_Check(bound) && PyCFunction_GetFlags(bound) == METH_NOARGS &&
        PyCFunction_GetSelf(bound) == object) {
        PyObject *before = wanted->of_class;
        *wanted = (method){wanted->name, Py_NewRef(its_class), PyCFunction_GetFunction(bound)};
        Py_XDECREF(before);
    }
    PyObject *result = bound ? PyObject_CallNoArgs(bound) : NULL;
    Py_XDECREF(bound);
    return result;
}

/* The as_*() functions convert a Python result and release it. A NULL result gives 0. */
static bool as_bool(PyObject *result) {
    Py_XDECREF(result);
    return result == Py_True;
}

static char *as_address(PyObject *result) {
    char *address = result ? PyLong_AsVoidPtr(result) : NULL;
    Py_XDECREF(result);
    return address;
}

static size_t as_size(PyObject *result) {
    return (size_t)as_address(result);
}

/* Raises `kind`, with `role` and `detail` formatted into `message`. Releases `detail`. */
static bool refuse(PyObject *kind, const char *message, const char *role, PyObject *detail) {
    if (detail) PyErr_Format(kind, message, role, detail);
    Py_XDECREF(detail);
    return false;
}

static PyObject *class_of(PyObject *object) {
    return PyObject_GetAttrString((PyObject *)Py_TYPE(object), "__name__");
}

/* ---- Dtypes ---- */

static const char *dtypes_of(qc_type type) {
    return type ? qc_types[type].python_dtypes : "uint8 float8_e8m0fnu";
}

static bool has_word(const char *words, const char *word) {
    const size_t length = strlen(word);
    for (const char *at = words; length && (at = strstr(at, word)); at++)
        if ((at == words || at[-1] == ' ') && at[length] <= ' ') return true;
    return false;
}

static PyObject *name_of(PyObject *dtype) {
    PyObject *text = PyObject_Str(dtype);
    PyObject *name = text ? PyObject_CallMethod(text, "removeprefix", "s", "torch.") : NULL;
    Py_XDECREF(text);
    return name;
}

typedef struct dtype_facts {
    type_set types; /* the qc_types that an array of this dtype can hold */
    uint32_t digest;
    size_t item_bytes; /* 0 for Python objects and torch's quantized dtypes, such as qint8 */
} dtype_facts;

static dtype_facts study_dtype(PyObject *dtype, const char *name) {
    dtype_facts facts = {0};
    for (int type = 0; type < QC_TYPE_COUNT; type++)
        facts.types |= (type_set)has_word(dtypes_of(type), name) << type;
    for (const char *letter = name; *letter; letter++)
        facts.digest = facts.digest * 31 + (uint8_t)*letter;
    const bool has_objects = as_bool(PyObject_GetAttrString(dtype, "hasobject"));
    PyErr_Clear(); /* torch's dtypes lack `hasobject` */
    if (!has_objects && *name != 'q')
        facts.item_bytes = as_size(PyObject_GetAttrString(dtype, "itemsize"));
    return facts;
}

/* Returns the facts about `dtype`. They are cached in types_by_dtype, since getting a NumPy dtype's
 * name takes longer than a small collective. */
static dtype_facts facts_of(PyObject *dtype) {
    dtype_facts facts = {0};
    PyObject *known = PyDict_GetItemWithError(types_by_dtype, dtype);
    if (known) return *(dtype_facts *)memcpy(&facts, PyBytes_AsString(known), sizeof facts);
    PyObject *name = PyErr_Occurred() ? NULL : name_of(dtype);
    const char *text = name ? PyUnicode_AsUTF8AndSize(name, NULL) : NULL;
    if (text) facts = study_dtype(dtype, text);
    known = PyErr_Occurred() ? NULL : PyBytes_FromStringAndSize((char *)&facts, sizeof facts);
    if (known) PyDict_SetItem(types_by_dtype, dtype, known);
    Py_XDECREF(known);
    Py_XDECREF(name);
    return facts;
}

static void refuse_dtype(PyObject *dtype, const char *role, type_set types) {
    char choices[128] = "";
    size_t length = 0;
    if (types == ANY_DTYPE) types = 0, strcpy(choices, "one whose items are plain memory");
    for (; types; types &= types - 1) {
        if (length) length += (size_t)sprintf(choices + length, " or ");
        for (const char *at = dtypes_of(__builtin_ctz(types)); *at; at++)
            length += (size_t)sprintf(choices + length, *at == ' ' ? " or " : "%c", *at);
    }
    PyObject *name = name_of(dtype);
    if (name) PyErr_Format(PyExc_TypeError, "%s has dtype %U; it must be %s", role, name, choices);
    Py_XDECREF(name);
}

static bool find_type(array *viewed, const char *role, type_set types) {
    PyObject *dtype = PyObject_GetAttr(viewed->object, dtype_name);
    const dtype_facts facts = dtype ? facts_of(dtype) : (dtype_facts){0};
    const type_set held = (facts.types | (facts.item_bytes ? 1U << QC_BYTE : 0)) & types;
    if (!held && !PyErr_Occurred()) refuse_dtype(dtype, role, types);
    Py_XDECREF(dtype);
    viewed->type = held ? (qc_type)__builtin_ctz(held) : QC_TYPE_NONE;
    if (viewed->type == QC_BYTE)
        viewed->item_bytes = facts.item_bytes, viewed->dtype = facts.digest;
    return held;
}

/* ---- NumPy ---- */

static bool view_ndarray(array *viewed, const char *role, bool is_written) {
    Py_buffer *buffer = &viewed->buffer;
    if (PyObject_GetBuffer(viewed->object, buffer, PyBUF_STRIDES) < 0) return false;
    if (!PyBuffer_IsContiguous(buffer, 'C'))
        return refuse(PyExc_ValueError, "%s is not contiguous: its strides are %S", role,
                      PyObject_GetAttrString(viewed->object, "strides"));
    if (is_written && buffer->readonly)
        return PyErr_Format(PyExc_ValueError, "%s is read-only", role);
    viewed->data = buffer->buf;
    viewed->items = buffer->itemsize ? (size_t)(buffer->len / buffer->itemsize) : 0;
    return true;
}

/* ---- torch ---- */

/* These two structs mirror DLPack 1.2, the standard C interface for exchanging tensors: its
 * DLTensor, and the first fields of its table of functions. */
typedef struct dl_tensor {
    char *data;
    int32_t device_type, device_id, dimensions;
    uint8_t type_code, bits;
    uint16_t lanes;
    int64_t *shape, *strides;
    uint64_t byte_offset;
} dl_tensor;

typedef struct dl_table {
    uint32_t major, minor;
    void *older_table, *for_managed_tensors[3];
    int (*describe)(void *object, dl_tensor *tensor);
} dl_table;

enum { DL_CPU = 1, DL_FLOAT = 2, DL_BFLOAT = 4 };

/* The torch objects that this file uses. They are looked up once the program has imported torch. */
static struct {
    PyObject *tensor, *is_grad_enabled, *increment_versions;
    int (*describe)(void *object, dl_tensor *tensor); /* NULL if this torch has no DLPack table */
} torch;

/* A program can block an import by setting the module to None in sys.modules, so None does not
 * count as imported. */
static bool has_imported_torch(void) {
    const PyObject *module = PyDict_GetItemString(PyImport_GetModuleDict(), "torch");
    return module && module != Py_None;
}

static bool is_tensor(PyObject *object) {
    if (!torch.tensor && has_imported_torch()) {
        PyObject *module = PyImport_ImportModule("qcoll._torch.names"), *capsule;
        PyObject *kept = module ? PyObject_CallMethod(module, "torch_functions", NULL) : NULL;
        Py_XDECREF(module);
        if (!kept || !PyArg_ParseTuple(kept, "OOOO", &torch.tensor, &torch.is_grad_enabled,
                                       &torch.increment_versions, &capsule))
            return false;
        const char *name = "dlpack_exchange_api";
        const dl_table *table =
            PyCapsule_IsValid(capsule, name) ? PyCapsule_GetPointer(capsule, name) : NULL;
        if (table && table->major == 1) torch.describe = table->describe;
    }
    return torch.tensor && PyObject_TypeCheck(object, (PyTypeObject *)torch.tensor);
}

typedef struct extent {
    bool is_cpu, is_contiguous;
    char *data;
    size_t items, bytes;
    qc_type floats; /* QC_FP32, QC_FP16 or QC_BF16 if DLPack reports one, else QC_TYPE_NONE */
} extent;

static qc_type floats_of(const dl_tensor *tensor) {
    const int code = tensor->type_code;
    if (tensor->bits == 32) return code == DL_FLOAT ? QC_FP32 : QC_TYPE_NONE;
    if (tensor->bits != 16) return QC_TYPE_NONE;
    return code == DL_FLOAT ? QC_FP16 : code == DL_BFLOAT ? QC_BF16 : QC_TYPE_NONE;
}

static extent extent_by_table(const dl_tensor *tensor) {
    extent found = {tensor->device_type == DL_CPU, true, tensor->data + tensor->byte_offset, 1,
                    .floats = floats_of(tensor)};
    for (int i = tensor->dimensions; i--; found.items *= (size_t)tensor->shape[i])
        found.is_contiguous &= tensor->shape[i] == 1 || (size_t)tensor->strides[i] == found.items;
    found.is_contiguous |= !found.items;
    found.bytes = found.items * tensor->bits * tensor->lanes / 8;
    return found;
}

/* Finds a tensor's address and size through its Python methods, for when DLPack cannot describe it.
 * Anything that the tensor cannot report is left at zero. */
static extent extent_by_methods(PyObject *tensor) {
    PyErr_Clear();
    static method numel = {.name = "numel"}, data_ptr = {.name = "data_ptr"};
    extent found = {.is_cpu = as_bool(PyObject_GetAttrString(tensor, "is_cpu"))};
    if (!PyErr_Occurred()) found.items = as_size(call_method(tensor, &numel));
    if (!PyErr_Occurred()) found.data = as_address(call_method(tensor, &data_ptr));
    if (!PyErr_Occurred()) found.bytes = as_size(PyObject_GetAttrString(tensor, "nbytes"));
    if (!PyErr_Occurred())
        found.is_contiguous = as_bool(PyObject_CallMethod(tensor, "is_contiguous", NULL));
    PyErr_Clear();
    return found;
}

/* Returns whether the tensor's storage really holds its elements. That is false for a FakeTensor or
 * a wrapper subclass such as DTensor, whose storage is null. It is also false for a parameter that
 * torch's FSDP has freed by resizing its storage to 0 bytes. */
static bool has_own_memory(PyObject *tensor, extent found) {
    static method untyped_storage = {.name = "untyped_storage"};
    static method data_ptr = {.name = "data_ptr"}, nbytes = {.name = "nbytes"};
    PyObject *storage = found.data ? call_method(tensor, &untyped_storage) : NULL;
    const size_t start = storage ? as_size(call_method(storage, &data_ptr)) : 0;
    const size_t bytes = start ? as_size(call_method(storage, &nbytes)) : 0;
    Py_XDECREF(storage);
    if (!bytes) PyErr_Clear();
    return bytes && (size_t)found.data + found.bytes <= start + bytes;
}

static bool view_tensor(array *viewed, const char *role, bool is_written) {
    static method is_neg = {.name = "is_neg"}, is_conj = {.name = "is_conj"};
    static method is_inference = {.name = "is_inference"};
    PyObject *tensor = viewed->object;
    dl_tensor described;
    const extent found = torch.describe && !torch.describe(tensor, &described)
                             ? extent_by_table(&described)
                             : extent_by_methods(tensor);
    if (!found.is_cpu)
        return refuse(PyExc_ValueError, "%s is on %S, not on the CPU", role,
                      PyObject_GetAttrString(tensor, "device"));
    if (found.items && !has_own_memory(tensor, found))
        return refuse(PyExc_TypeError,
                      "%s is a %S without memory of its own; pass the plain tensor behind it, such "
                      "as a DTensor's to_local() or an AsyncCollectiveTensor's wait()",
                      role, class_of(tensor));
    if (!found.is_contiguous)
        return refuse(PyExc_ValueError, "%s is not contiguous: its strides are %S", role,
                      PyObject_CallMethod(tensor, "stride", NULL));
    if (as_bool(call_method(tensor, &is_neg)))
        PyErr_Format(PyExc_ValueError, "%s is a negated view of its memory; pass its resolve_neg()",
                     role);
    else if (!found.floats && !PyErr_Occurred() && as_bool(call_method(tensor, &is_conj)))
        PyErr_Format(PyExc_ValueError,
                     "%s is a conjugated view of its memory; pass its resolve_conj()", role);
    viewed->has_version =
        is_written && !PyErr_Occurred() && !as_bool(call_method(tensor, &is_inference));
    if (viewed->has_version && !PyErr_Occurred() &&
        as_bool(PyObject_GetAttr(tensor, requires_grad_name)) &&
        as_bool(PyObject_CallNoArgs(torch.is_grad_enabled)))
        PyErr_Format(PyExc_ValueError,
                     "%s requires grad, but autograd cannot follow qcoll's writes", role);
    viewed->data = found.data;
    viewed->items = found.items;
    viewed->type = found.floats;
    return !PyErr_Occurred();
}

bool array_note_write(const array *written) {
    if (!written->has_version) return true;
    PyObject *tensors = PyTuple_Pack(1, written->object);
    PyObject *done =
        tensors ? PyObject_CallFunctionObjArgs(torch.increment_versions, tensors, NULL) : NULL;
    Py_XDECREF(tensors);
    Py_XDECREF(done);
    return done;
}

/* ---- Arrays of either library ---- */

bool array_view(array *viewed, PyObject *object, const char *role, type_set types,
                bool is_written) {
    viewed->object = object;
    if (is_tensor(object)) /* find_type() is slow, so try the type from DLPack first */
        return view_tensor(viewed, role, is_written) &&
               ((viewed->type && types >> viewed->type & 1) || find_type(viewed, role, types));
    if (PyErr_Occurred()) return false;
    if (PyObject_TypeCheck(object, (PyTypeObject *)ndarray))
        return find_type(viewed, role, types) && view_ndarray(viewed, role, is_written);
    return refuse(PyExc_TypeError, "%s is a %S, not a NumPy array or a torch tensor", role,
                  class_of(object));
}

void array_release(array *viewed) {
    if (viewed->buffer.obj) PyBuffer_Release(&viewed->buffer);
}
