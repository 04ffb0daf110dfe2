/* The safetensors format: the length of a JSON header, the header, and the tensors' bytes. */
#include "data/tensor_file.h"

#include <ctype.h>
#include <endian.h>
#include <stdlib.h>

#include "base/json.h"
#include "base/output.h"

enum { LENGTH_BYTES = sizeof(uint64_t) };

static const char metadata_key[] = "__metadata__";

/* Reads a JSON list of at most `limit` whole numbers, and returns its length, or -1 on failure. */
static int read_sizes(json_object *entry, const char *key, size_t *sizes, size_t limit) {
    json_object *list = member(entry, key);
    if (!json_object_is_type(list, json_type_array)) return -1;
    const size_t count = json_object_array_length(list);
    if (count > limit) return -1;
    for (size_t i = 0; i < count; i++) {
        json_object *size = item_at(list, i);
        if (!json_object_is_type(size, json_type_int) || json_object_get_int64(size) < 0) return -1;
        sizes[i] = json_object_get_int64(size);
    }
    return (int)count;
}

static bool read_shape(json_object *entry, tensor_shape *shape, problem *why) {
    shape->dimensions = read_sizes(entry, "shape", shape->sizes, MAX_DIMENSIONS);
    if (shape->dimensions < 0)
        return fail(why, "its shape is not a list of at most %d sizes", MAX_DIMENSIONS);
    return shape_is_in_range(shape, why);
}

static bool read_tensor(json_object *entry, const uint8_t *data, size_t data_bytes,
                        stored_tensor *t, problem *why) {
    t->dtype = text_member(entry, "dtype");
    if (!t->dtype) return fail(why, "it has no dtype");
    if (!read_shape(entry, &t->shape, why)) return false;

    size_t span[2];
    if (read_sizes(entry, "data_offsets", span, 2) != 2 || span[0] > span[1])
        return fail(why, "its data_offsets are not a start and an end");
    if (span[1] > data_bytes)
        return fail(why, "it ends at byte %zu of %zu: the file is cut short", span[1], data_bytes);
    t->data = data + span[0];
    t->bytes = span[1] - span[0];

    /* Check the tensor's size, unless `bits` is 0, which means that qcoll does not know the
     * dtype. */
    const size_t bits = stored_bits(t);
    if (bits && bits * shape_elements(&t->shape) != 8 * t->bytes)
        return fail(why, "%s of shape %s does not fit its %zu bytes", t->dtype,
                    show_shape(&t->shape).text, t->bytes);
    return true;
}

static int by_place(const void *left, const void *right) {
    const stored_tensor *a = left, *b = right;
    if (a->data != b->data) return a->data < b->data ? -1 : 1;
    return (a->bytes > b->bytes) - (a->bytes < b->bytes);
}

static bool tensors_tile(tensor_file *file, const uint8_t *data, size_t data_bytes, problem *why) {
    qsort(file->tensors, file->count, sizeof *file->tensors, by_place);
    const uint8_t *next = data;
    FOR_EACH (t, file->tensors, file->count) {
        if (t->data != next)
            return fail(why, "tensor '%.80s' %s", t->name,
                        t->data < next ? "overlaps another" : "follows bytes that no tensor owns");
        next += t->bytes;
    }
    if (next == data + data_bytes) return true;
    return fail(why, "%td bytes follow the last tensor", data + data_bytes - next);
}

static bool read_header_length(const uint8_t *contents, size_t bytes, size_t *length,
                               problem *why) {
    if (!bytes) return fail(why, "the file is empty");
    if (bytes <= LENGTH_BYTES) return fail(why, "the file is cut short before its header");
    size_t first = LENGTH_BYTES;
    while (first + 1 < bytes && isspace(contents[first]))
        first++;
    if (contents[first] != '{') return fail(why, "not a safetensors file, nor .npy");
    uint64_t stored;
    memcpy(&stored, contents, sizeof stored);
    *length = le64toh(stored);
    return header_fits(*length, bytes - LENGTH_BYTES, why);
}

bool safetensors_parse(tensor_file *file, const uint8_t *contents, size_t bytes, problem *why) {
    size_t header_bytes;
    if (!read_header_length(contents, bytes, &header_bytes, why)) return false;
    file->header = parse_json((const char *)contents + LENGTH_BYTES, header_bytes, why);
    if (!file->header) return fail(why, "header: %s", why->text);
    if (!json_object_is_type(file->header, json_type_object))
        return fail(why, "its header is not a JSON object");

    const uint8_t *data = contents + LENGTH_BYTES + header_bytes;
    const size_t data_bytes = contents + bytes - data;
    file->tensors =
        allocate((size_t)json_object_object_length(file->header), sizeof *file->tensors);
    json_object_object_foreach (file->header, name, entry) {
        if (strcmp(name, metadata_key) == 0) continue;
        stored_tensor *t = &file->tensors[file->count++];
        t->name = name;
        if (!read_tensor(entry, data, data_bytes, t, why))
            return fail(why, "tensor '%.80s': %s", name, why->text);
    }
    return tensors_tile(file, data, data_bytes, why);
}

static json_object *size_list(const size_t *sizes, int count) {
    json_object *list = json_object_new_array();
    for (int i = 0; i < count; i++)
        json_object_array_add(list, json_object_new_int64((int64_t)sizes[i]));
    return list;
}

static json_object *make_header(const stored_tensor *tensors, size_t count) {
    json_object *header = json_object_new_object();
    put_text(put_object(header, metadata_key), "qcoll_format_version", "1");
    size_t start = 0;
    for (const stored_tensor *t = tensors; t < tensors + count; start += t++->bytes) {
        const size_t span[] = {start, start + t->bytes};
        json_object *entry = put_object(header, t->name);
        put_text(entry, "dtype", t->dtype);
        put_value(entry, "shape", size_list(t->shape.sizes, t->shape.dimensions));
        put_value(entry, "data_offsets", size_list(span, 2));
    }
    return header;
}

typedef struct tensor_list {
    const stored_tensor *tensors;
    size_t count;
} tensor_list;

static void print_tensors(FILE *stream, const void *context) {
    const tensor_list *list = context;
    json_object *header = make_header(list->tensors, list->count);
    size_t text_bytes;
    const char *text =
        json_object_to_json_string_length(header, JSON_C_TO_STRING_PLAIN, &text_bytes);
    /* Pad the header with spaces to a multiple of 8 bytes, so that the tensors are aligned for
     * programs that mmap the file. */
    const size_t header_bytes = (text_bytes + 7) / 8 * 8;
    const uint64_t stored = htole64(header_bytes);
    fwrite(&stored, sizeof stored, 1, stream);
    fprintf(stream, "%-*s", (int)header_bytes, text);
    json_object_put(header);
    for (size_t i = 0; i < list->count; i++)
        fwrite(list->tensors[i].data, 1, list->tensors[i].bytes, stream);
}

bool safetensors_write(const char *path, const stored_tensor *tensors, size_t count, problem *why) {
    const tensor_list list = {tensors, count};
    AUTO_FREE char *saved = output_save(&(output){path, print_tensors, .context = &list}, why);
    return saved != NULL;
}
