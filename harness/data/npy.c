/* NumPy's .npy format, versions 1 to 3: a header that is a Python dictionary, and one array. */
#include "data/tensor_file.h"

#include <ctype.h>
#include <stdlib.h>

static const char magic[] = "\x93NUMPY";
enum { MAGIC_BYTES = sizeof magic - 1, LENGTH_OFFSET = MAGIC_BYTES + 2, WORD_BYTES = 32 };

/* NumPy has no bf16. The ml_dtypes package saves it as 2-byte void ("V2"), and other tools as
 * 16-bit integers, so those dtypes are accepted too. */
static const struct npy_type {
    const char *descr, *dtype;
    size_t bytes;
} npy_types[] = {
    {"f8", "F64", 8}, {"f4", "F32", 4}, {"f2", "F16", 2},
    {"V2", "U16", 2}, {"u2", "U16", 2}, {"i2", "I16", 2},
};

typedef struct npy_header {
    char descr[WORD_BYTES];
    bool fortran_order;
    tensor_shape shape;
} npy_header;

/* Each take*() function skips white space, and then consumes its token if that comes next. It
 * returns whether the token was there. */
static bool take(const char **at, const char *text) {
    *at += strspn(*at, " \t\r\n");
    if (strncmp(*at, text, strlen(text)) != 0) return false;
    *at += strlen(text);
    return true;
}

static bool take_string(const char **at, char word[WORD_BYTES]) {
    if (!take(at, "'") && !take(at, "\"")) return false;
    const char *end = strchr(*at, (*at)[-1]);
    if (!end || end - *at >= WORD_BYTES) return false;
    snprintf(word, WORD_BYTES, "%.*s", (int)(end - *at), *at);
    *at = end + 1;
    return true;
}

static bool take_shape(const char **at, tensor_shape *shape) {
    if (!take(at, "(")) return false;
    for (shape->dimensions = 0; !take(at, ")");) {
        if (!isdigit((unsigned char)**at) || shape->dimensions == MAX_DIMENSIONS) return false;
        char *end;
        shape->sizes[shape->dimensions++] = strtoull(*at, &end, 10);
        *at = end + (*end == 'L'); /* Python 2 wrote sizes such as 4096L */
        if (!take(at, ",")) return take(at, ")");
    }
    return true;
}

static bool read_dictionary(const char *at, npy_header *header, problem *why) {
    bool has_descr = false, has_order = false, has_shape = false;
    char key[WORD_BYTES];
    for (bool more = take(&at, "{"); more && take_string(&at, key) && take(&at, ":");
         more = take(&at, ",")) {
        if (strcmp(key, "descr") == 0) {
            if (take(&at, "[")) return fail(why, "it holds records, not floats");
            has_descr = take_string(&at, header->descr);
        } else if (strcmp(key, "fortran_order") == 0) {
            header->fortran_order = take(&at, "True");
            has_order = header->fortran_order || take(&at, "False");
        } else if (strcmp(key, "shape") == 0) {
            has_shape = take_shape(&at, &header->shape);
            if (!has_shape)
                return fail(why, "its shape is not a tuple of at most %d sizes", MAX_DIMENSIONS);
        }
    }
    return (has_descr && has_order && has_shape && take(&at, "}") && take(&at, "") && !*at) ||
           fail(why, "its header is not a dictionary of descr, fortran_order and shape");
}

/* Parses the header, and sets *end to the offset at which the array starts. */
static bool read_header(const uint8_t *contents, size_t bytes, npy_header *header, size_t *end,
                        problem *why) {
    if (bytes < LENGTH_OFFSET + sizeof(uint32_t))
        return fail(why, "the file is cut short before its header");
    const int major = contents[MAGIC_BYTES], minor = contents[MAGIC_BYTES + 1];
    if (major < 1 || major > 3 || minor)
        return fail(why, "it is .npy version %d.%d, not 1.0, 2.0 or 3.0", major, minor);
    const size_t start = LENGTH_OFFSET + (major == 1 ? sizeof(uint16_t) : sizeof(uint32_t));
    size_t length = 0;
    for (size_t i = start; i > LENGTH_OFFSET; i--)
        length = length << 8 | contents[i - 1];
    if (!header_fits(length, bytes - start, why)) return false;
    *end = start + length;
    AUTO_FREE char *text = memcpy(allocate(length + 1, 1), contents + start, length);
    return read_dictionary(text, header, why) && shape_is_in_range(&header->shape, why);
}

static const struct npy_type *find_type(const char *descr, problem *why) {
    const char *kind = descr + (*descr && strchr("<>|=", *descr));
    for (size_t i = 0; i < COUNT_OF(npy_types); i++)
        if (strcmp(kind, npy_types[i].descr) == 0) return &npy_types[i];
    if (*kind == 'O')
        problem_set(why, "it holds pickled Python objects, which are never loaded");
    else
        problem_set(
            why,
            "its dtype is '%s': save floats as float64, float32 or float16, and codes with their "
            "scales in a safetensors file",
            descr);
    return NULL;
}

/* Converts a row-major index to the index of the same element in Fortran order, where the first
 * dimension varies fastest. */
static size_t fortran_index(const tensor_shape *shape, size_t index) {
    size_t found = 0;
    for (int i = shape->dimensions - 1; i >= 0; i--) {
        found = found * shape->sizes[i] + index % shape->sizes[i];
        index /= shape->sizes[i];
    }
    return found;
}

static bool rearrange(tensor_file *file, const npy_header *header, size_t width, problem *why) {
    const bool big_endian = header->descr[0] == '>';
    if (!big_endian && !header->fortran_order) return true;
    stored_tensor *x = file->tensors;
    uint8_t *copy = tensor_file_buffer(file, x->bytes, why);
    if (!copy) return false;
    for (size_t i = 0; i < x->bytes / width; i++) {
        const size_t from = header->fortran_order ? fortran_index(&x->shape, i) : i;
        for (size_t byte = 0; byte < width; byte++)
            copy[i * width + byte] = x->data[from * width + (big_endian ? width - 1 - byte : byte)];
    }
    x->data = copy;
    return true;
}

bool is_npy(const uint8_t *contents, size_t bytes) {
    return bytes >= MAGIC_BYTES && memcmp(contents, magic, MAGIC_BYTES) == 0;
}

bool npy_parse(tensor_file *file, const uint8_t *contents, size_t bytes, problem *why) {
    npy_header header = {0};
    size_t start;
    if (!read_header(contents, bytes, &header, &start, why)) return false;
    const struct npy_type *type = find_type(header.descr, why);
    if (!type) return false;

    const size_t needed = shape_elements(&header.shape) * type->bytes, held = bytes - start;
    if (held < needed)
        return fail(why, "shape %s needs %zu bytes, not %zu: the file is cut short",
                    show_shape(&header.shape).text, needed, held);
    if (held > needed) return fail(why, "%zu bytes follow the array", held - needed);
    APPEND(file->tensors, file->count) =
        (stored_tensor){"x", type->dtype, header.shape, contents + start, needed};
    return rearrange(file, &header, type->bytes, why);
}
