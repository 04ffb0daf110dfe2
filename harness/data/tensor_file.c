#include "data/tensor_file.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/units.h"
#include "base/words.h"
#include "format/codec.h"

/* Python one-liners, shown in an error, that convert the file sys.argv[1] to safetensors. */
static const char convert_torch[] =
    "import sys, torch, safetensors.torch as s; p = sys.argv[1]; "
    "t = torch.load(p, \"cpu\", weights_only=True); t = t if isinstance(t, dict) else {\"x\": t}; "
    "s.save_file({k: v.contiguous().clone() for k, v in t.items()}, p + \".safetensors\")";
static const char convert_npz[] =
    "import sys, numpy, safetensors.numpy as s; p = sys.argv[1]; "
    "s.save_file({k: v.copy() for k, v in numpy.load(p).items()}, p + \".safetensors\")";

/* Fails if the file is from torch.save or numpy.savez, and puts a command that converts it in the
 * message. Such files are zip archives, or bare pickles before PyTorch 1.6. */
static bool is_no_archive(const char *path, const uint8_t *contents, size_t bytes, problem *why) {
    if (bytes < 4 ||
        (memcmp(contents, "PK\3\4", 4) != 0 && memcmp(contents, "\x80\x02\x8a\x0a", 4) != 0))
        return true;
    const char *suffix = strrchr(path, '.');
    const bool is_npz = suffix && same_word(suffix, ".npz");
    AUTO_FREE char *quoted = NULL;
    for (const char *letter = path; *letter; letter++)
        text_append(&quoted, *letter == '\'' ? "'\\'%c" : "%c", *letter);
    return fail(
        why, "not a safetensors file, nor .npy, but %s. This converts it:\n  python -c '%s' '%s'",
        is_npz ? "an archive of NumPy's" : "one of PyTorch's, which is never unpickled",
        is_npz ? convert_npz : convert_torch, quoted);
}

bool header_fits(size_t header_bytes, size_t bytes_left, problem *why) {
    if (header_bytes > bytes_left)
        return fail(why, "its header claims %zu bytes of %zu: the file is cut short", header_bytes,
                    bytes_left);
    return header_bytes <= MAX_HEADER_BYTES ||
           fail(why, "its header is larger than the limit of %s",
                show_bytes(MAX_HEADER_BYTES).text);
}

bool tensor_file_parse(tensor_file *file, const uint8_t *contents, size_t bytes, problem *why) {
    *file = (tensor_file){0};
    return (is_npy(contents, bytes) ? npy_parse : safetensors_parse)(file, contents, bytes, why);
}

static bool map_whole(int descriptor, void **mapping, size_t *bytes, problem *why) {
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status)) return fail(why, "%s", strerror(errno));
    if (!S_ISREG(status.st_mode)) return fail(why, "not a regular file");
    if (!status.st_size) return true;
    void *start = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (start == MAP_FAILED) return fail(why, "cannot map it: %s", strerror(errno));
    *mapping = start;
    *bytes = status.st_size;
    return true;
}

bool tensor_file_open(tensor_file *file, const char *path, problem *why) {
    *file = (tensor_file){0};
    void *mapping = NULL;
    size_t bytes = 0;
    /* Without O_NONBLOCK, a pipe that nobody writes would hang before it can be refused. */
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    const bool fine = map_whole(descriptor, &mapping, &bytes, why) &&
                      is_no_archive(path, mapping, bytes, why) &&
                      tensor_file_parse(file, mapping, bytes, why);
    if (descriptor >= 0) close(descriptor);
    file->mapping = mapping;
    file->mapping_bytes = bytes;
    return fine || fail(why, "%s: %s", path, why->text);
}

void tensor_file_close(tensor_file *file) {
    if (file->mapping) munmap(file->mapping, file->mapping_bytes);
    json_object_put(file->header);
    for (size_t i = 0; i < file->buffer_count; i++)
        free(file->buffers[i]);
    free(file->buffers);
    free(file->tensors);
    *file = (tensor_file){0};
}

const stored_tensor *tensor_file_find(const tensor_file *file, const char *name) {
    for (size_t i = 0; i < file->count; i++)
        if (strcmp(file->tensors[i].name, name) == 0) return &file->tensors[i];
    return NULL;
}

uint8_t *tensor_file_buffer(tensor_file *file, size_t bytes, problem *why) {
    uint8_t *buffer = malloc(bytes ? bytes : 1);
    if (!buffer) problem_set(why, "no memory for a copy of %s", show_bytes((double)bytes).text);
    APPEND(file->buffers, file->buffer_count) = buffer;
    return buffer;
}

bool tensor_file_narrow(tensor_file *file, stored_tensor *t, problem *why) {
    if (!has_dtype(t, "F64")) return true;
    const size_t elements = shape_elements(&t->shape), bytes = elements * sizeof(float);
    uint8_t *copy = tensor_file_buffer(file, bytes, why);
    if (!copy) return false;
    for (size_t i = 0; i < elements; i++) {
        const double value = stored_value(t, i);
        if (isinf((float)value) && !isinf(value))
            return fail(why,
                        "element %zu of %.80s is %g, too large for the fp32 that F64 is read as", i,
                        t->name, value);
        qc_store_float(copy, QC_FP32, i, (float)value);
    }
    *t = (stored_tensor){t->name, dtype_of(QC_FP32), t->shape, copy, bytes};
    return true;
}
