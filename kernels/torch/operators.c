#include "torch/operators.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

#include "format/format.h"
#include "platform/error.h"

/* ---- torch ---- */

/* An operator's argument: an integer, or a reference to a tensor. The operator must release each
 * tensor with torch.delete_tensor_object(). */
typedef uint64_t argument;
typedef void kernel_fn(argument *arguments, uint64_t count, uint64_t results);

/* The torch functions that are looked up at run time. Each is aoti_torch_NAME in
 * torch/csrc/inductor/aoti_torch/c/shim.h. */
#define FUNCTIONS(FUNCTION)                                                                        \
    FUNCTION(int32_t, library_init_impl, const char *, const char *, const char *, uint32_t,       \
             void **)                                                                              \
    FUNCTION(int32_t, library_impl, void *, const char *, kernel_fn *)                             \
    FUNCTION(int32_t, get_data_ptr, argument, void **)                                             \
    FUNCTION(int32_t, get_numel, argument, int64_t *)                                              \
    FUNCTION(int32_t, get_dtype, argument, int32_t *)                                              \
    FUNCTION(int32_t, is_contiguous, argument, bool *)                                             \
    FUNCTION(int32_t, delete_tensor_object, argument)                                              \
    FUNCTION(int32_t, dtype_float32, void)                                                         \
    FUNCTION(int32_t, dtype_float16, void)                                                         \
    FUNCTION(int32_t, dtype_bfloat16, void)                                                        \
    FUNCTION(int32_t, dtype_float64, void)                                                         \
    FUNCTION(int32_t, dtype_int32, void)                                                           \
    FUNCTION(int32_t, dtype_int64, void)                                                           \
    FUNCTION(size_t, dtype_element_size, int32_t)                                                  \
    FUNCTION(void, check, bool, const char *, const char *, uint32_t, const char *)
#define DECLARE(result, name, ...)                                                                 \
    result (*name)(__VA_ARGS__); /* NOLINT(bugprone-macro-parentheses) */
#define LOOK_UP(result, name, ...) &&(*(void **)&torch.name = dlsym(library, "aoti_torch_" #name))

static struct { FUNCTIONS(DECLARE) } torch;

typedef struct tensor {
    void *data;
    int64_t elements;
    int32_t dtype;
    bool is_contiguous;
    qc_type type; /* QC_BYTE for a dtype that libqcoll lacks */
} tensor;

static tensor view(argument given) {
    tensor x = {0};
    if (torch.get_data_ptr(given, &x.data) || torch.get_numel(given, &x.elements) ||
        torch.get_dtype(given, &x.dtype) || torch.is_contiguous(given, &x.is_contiguous))
        return (tensor){0};
    x.type = x.dtype == torch.dtype_bfloat16()  ? QC_BF16
             : x.dtype == torch.dtype_float16() ? QC_FP16
             : x.dtype == torch.dtype_float32() ? QC_FP32
             : x.dtype == torch.dtype_float64() ? QC_FP64
             : x.dtype == torch.dtype_int32()   ? QC_INT32
             : x.dtype == torch.dtype_int64()   ? QC_INT64
                                                : QC_BYTE;
    return x;
}

/* ---- Handles ---- */

typedef struct entry {
    qc_handle *handle; /* NULL in an unused entry */
    int ranks;
    int64_t key;
    void (*on_interrupt)(void);
} entry;

enum { MAX_ENTRIES = 64 };

static entry entries[MAX_ENTRIES];
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

/* Returns the entry registered under `key`, or an entry with a NULL handle if there is none. The
 * handle (a communicator) is retained until finish(), since another thread may unregister it. */
static entry find(argument key) {
    entry found = {0};
    pthread_mutex_lock(&mutex);
    for (const entry *each = entries; !found.handle && each < entries + MAX_ENTRIES; each++)
        if (each->handle && each->key == (int64_t)key) found = *each;
    if (found.handle) qc_handle_retain(found.handle);
    pthread_mutex_unlock(&mutex);
    return found;
}

/* ---- Kernels ---- */

static int refuse(entry group, const char *reason) {
    if (!group.handle) return qc_fail(QC_HANDLE_CLOSED, "qcoll's communicator is closed");
    /* This rank is skipping the call. Break the communicator, or the other ranks would pair their
     * call with this rank's next one. */
    qc_handle_break(group.handle, reason);
    return qc_fail(QC_ERROR_ARGUMENT, "%s", reason);
}

/* Releases the handle and the tensors. If `status` is an error, calls torch.check() to throw a C++
 * exception, so that this function and its caller do not return. */
static void finish(entry group, const argument *tensors, int count, int status) {
    if (status == QC_ERROR_INTERRUPTED) group.on_interrupt();
    qc_handle_release(group.handle);
    for (int i = 0; i < count; i++)
        torch.delete_tensor_object(tensors[i]);
    if (status) torch.check(false, "qcoll", "operators.c", __LINE__, qc_last_error());
}

/* Runs a request on the handle. Invalid arguments also break the communicator; see refuse(). */
static int run(entry group, qc_request request, tensor out, tensor x) {
    if (!group.handle || !out.is_contiguous || !x.is_contiguous || out.dtype != x.dtype)
        return refuse(group, "qcoll's operators take contiguous tensors of one dtype");
    qc_call *call = &request.call;
    call->elements = (size_t)x.elements;
    call->input = x.data;
    call->output = out.data;
    call->input_type = call->output_type = x.type;
    request.output_elements = (size_t)out.elements;
    request.is_quantized_by_handle = request.verb <= QC_VERB_REDUCE_SCATTER;
    if (x.type == QC_BYTE) {
        call->tag = (uint32_t)x.dtype + 1;
        request.element_bytes = torch.dtype_element_size(x.dtype);
    }
    const int status = qc_handle_run(group.handle, &request);
    if (status != QC_ERROR_ARGUMENT) return status;
    char reason[QC_MESSAGE_BYTES];
    snprintf(reason, sizeof reason, "%s", qc_last_error());
    return refuse(group, reason);
}

/* Runs an operator whose arguments are (out, x, counts, key). `counts` is an int64 tensor with each
 * rank's number of elements, or is empty if all ranks have equally many. */
static void run_with_counts(qc_verb verb, argument *arguments) {
    const tensor counts = view(arguments[2]);
    const entry group = find(arguments[3]);
    qc_request request = {.verb = verb};
    if (counts.elements)
        *(verb == QC_VERB_ALL_GATHER ? &request.call.output_counts : &request.call.input_counts) =
            counts.data;
    const bool has_counts = counts.is_contiguous && counts.type == QC_INT64 &&
                            (!counts.elements || counts.elements == group.ranks);
    finish(group, arguments, 3,
           has_counts ? run(group, request, view(arguments[0]), view(arguments[1]))
                      : refuse(group, "qcoll's operators take one int64 count for each rank"));
}

/* Defines the function that implements an operator, which torch calls its kernel. The operators'
 * signatures are in qcoll/_torch/vllm.py. */
#define KERNEL(name)                                                                               \
    static void name(argument *arguments, UNUSED uint64_t count, UNUSED uint64_t results)
#define UNUSED __attribute__((unused))

KERNEL(all_reduce) {
    const tensor x = view(arguments[0]);
    const entry group = find(arguments[1]);
    finish(group, arguments, 1, run(group, (qc_request){.verb = QC_VERB_ALL_REDUCE}, x, x));
}

KERNEL(all_gather) {
    const entry group = find(arguments[2]);
    const qc_request request = {.verb = QC_VERB_ALL_GATHER};
    finish(group, arguments, 2, run(group, request, view(arguments[0]), view(arguments[1])));
}

KERNEL(gather) {
    const entry group = find(arguments[3]);
    const qc_request request = {QC_VERB_GATHER, .call.root = (int)arguments[2]};
    finish(group, arguments, 2, run(group, request, view(arguments[0]), view(arguments[1])));
}

KERNEL(all_gatherv) {
    run_with_counts(QC_VERB_ALL_GATHER, arguments);
}

KERNEL(reduce_scatterv) {
    run_with_counts(QC_VERB_REDUCE_SCATTER, arguments);
}

static qc_status register_kernels(void) {
    static void *kernels;
    if (kernels) return QC_OK;
    void *library = dlopen("libtorch_cpu.so", RTLD_NOW | RTLD_NOLOAD);
    if (!(library FUNCTIONS(LOOK_UP)))
        return qc_fail(QC_ERROR_UNSUPPORTED, "this torch is too old for qcoll's operators");
    if (torch.library_init_impl("qcoll", "CPU", "operators.c", __LINE__, &kernels) ||
        torch.library_impl(kernels, "all_reduce", all_reduce) ||
        torch.library_impl(kernels, "all_gather", all_gather) ||
        torch.library_impl(kernels, "gather", gather) ||
        torch.library_impl(kernels, "all_gatherv", all_gatherv) ||
        torch.library_impl(kernels, "reduce_scatterv", reduce_scatterv))
        return qc_fail(QC_ERROR_SYSTEM, "torch did not take qcoll's operators");
    return QC_OK;
}

qc_status qc_operators_add(qc_handle *handle, int ranks, int64_t key, void (*on_interrupt)(void)) {
    pthread_mutex_lock(&mutex);
    entry *place = entries;
    while (place < entries + MAX_ENTRIES && place->handle)
        place++;
    const qc_status status =
        place < entries + MAX_ENTRIES
            ? register_kernels()
            : qc_fail(QC_ERROR_ARGUMENT, "operators serve at most %d communicators", MAX_ENTRIES);
    if (!status) *place = (entry){qc_handle_retain(handle), ranks, key, on_interrupt};
    pthread_mutex_unlock(&mutex);
    return status;
}

void qc_operators_remove(qc_handle *handle) {
    pthread_mutex_lock(&mutex);
    for (entry *each = entries; each < entries + MAX_ENTRIES; each++)
        if (each->handle == handle) {
            qc_handle_release(handle);
            each->handle = NULL;
        }
    pthread_mutex_unlock(&mutex);
}
