#include "base/json.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/units.h"

enum { MAX_DEPTH = 64, MAX_VALUE_BYTES = 64 << 20, BLOCK_BYTES = 64 << 10 };

/* The limit fits the result file of the largest sweep: a million rows of under 7 KiB each. */
#define MAX_FILE_BYTES (UINT64_C(8) << 30)

typedef struct source {
    FILE *file; /* NULL if the whole text is already in memory */
    char *block;
    const char *next, *end;
    uint64_t bytes_read;
    int error;
    size_t line;
    json_tokener *tokener;
    problem *why;
} source;

static bool has_more(source *in) {
    if (in->next < in->end) return true;
    if (!in->file || in->bytes_read > MAX_FILE_BYTES) return false;
    const size_t bytes = fread(in->block, 1, BLOCK_BYTES, in->file);
    if (ferror(in->file)) in->error = errno;
    in->next = in->block;
    in->end = in->block + bytes;
    in->bytes_read += bytes;
    return bytes;
}

static bool invalid(const source *in, const char *cause) {
    if (in->error) return fail(in->why, "%s", strerror(in->error));
    if (in->bytes_read > MAX_FILE_BYTES)
        return fail(in->why, "larger than the limit of %s", show_bytes(MAX_FILE_BYTES).text);
    return fail(in->why, "line %zu: not valid JSON: %s", in->line, cause);
}

/* Skips white space, and returns the next byte without consuming it, or EOF. */
static int peek(source *in) {
    for (; has_more(in); in->next++) {
        const char letter = *in->next;
        if (letter != ' ' && letter != '\n' && letter != '\r' && letter != '\t')
            return (unsigned char)letter;
        in->line += letter == '\n';
    }
    return EOF;
}

static bool take(source *in, char sign) {
    return peek(in) == sign && in->next++;
}

static bool expect(source *in, char sign, const char *cause) {
    return take(in, sign) || invalid(in, peek(in) == EOF ? "it is cut short" : cause);
}

/* Turns every whole number in `value` into an integer, since another tool may write 128 back as
 * 128.0 or 1.28e2. A double of 2^53 or more may have lost digits, and stays a double. Returns
 * `value` or its replacement. */
static json_object *with_integers(json_object *value) {
    if (json_object_is_type(value, json_type_object)) {
        json_object_object_foreach (value, key, field)
            put_value(value, key, with_integers(json_object_get(field)));
    }
    for (size_t i = 0; i < length_of(value); i++)
        json_object_array_put_idx(value, i, with_integers(json_object_get(item_at(value, i))));
    if (!json_object_is_type(value, json_type_double)) return value;
    const double number = json_object_get_double(value);
    if (number != floor(number) || fabs(number) >= 0x1p53) return value;
    json_object_put(value);
    return json_object_new_int64((int64_t)number);
}

static bool read_value(source *in, json_object **value) {
    json_tokener_reset(in->tokener);
    for (size_t bytes = 0; has_more(in);) {
        const size_t left = (size_t)(in->end - in->next);
        *value = json_tokener_parse_ex(in->tokener, in->next, left < INT_MAX ? (int)left : INT_MAX);
        const char *stop = in->next + json_tokener_get_parse_end(in->tokener);
        for (; in->next < stop; in->next++, bytes++)
            in->line += *in->next == '\n';
        const enum json_tokener_error error = json_tokener_get_error(in->tokener);
        if (error == json_tokener_success) {
            *value = with_integers(*value);
            return true;
        }
        if (error != json_tokener_continue) return invalid(in, json_tokener_error_desc(error));
        if (in->file && bytes > MAX_VALUE_BYTES)
            return fail(in->why, "line %zu: a value is larger than the limit of %s", in->line,
                        show_bytes(MAX_VALUE_BYTES).text);
    }
    return invalid(in, "it is cut short");
}

typedef struct long_list {
    const char *key;
    json_item_fn *each;
    void *context;
} long_list;

/* Reads the array under `key` item by item, so that MAX_VALUE_BYTES limits each item and not the
 * whole array. If `key` is `list->key`, each item is passed to `list->each` and then freed. Any
 * other array is stored in `root`. */
static bool read_items(source *in, const long_list *list, json_object *root, const char *key) {
    json_object *items = json_object_new_array();
    json_object_object_add(root, key, items);
    const bool keep = strcmp(key, list->key) != 0;
    do {
        if (peek(in) == ']') break;
        json_object *item = NULL;
        const bool done = read_value(in, &item) &&
                          (keep || !list->each || list->each(list->context, root, item, in->why));
        if (keep) json_object_array_add(items, json_object_get(item));
        json_object_put(item);
        if (!done) return false;
    } while (take(in, ','));
    return expect(in, ']', "array value separator ',' expected");
}

static bool read_member(source *in, const long_list *list, json_object *root) {
    json_object *key = NULL, *value = NULL;
    bool done = read_value(in, &key) &&
                (json_object_is_type(key, json_type_string) || invalid(in, "a name expected")) &&
                expect(in, ':', "object property name separator ':' expected");
    if (done && take(in, '['))
        done = read_items(in, list, root, json_object_get_string(key));
    else if (done && (done = read_value(in, &value)))
        json_object_object_add(root, json_object_get_string(key), value);
    json_object_put(key);
    return done;
}

/* Passes each item of the array named `list->key` to `list->each`, and empties the array.
 * read_items() has usually done so already. Items remain only if json-c parsed the whole file at
 * once, which happens if the file starts with a comment. */
static bool hand_over_items(const long_list *list, json_object *root, problem *why) {
    json_object *items = member(root, list->key);
    if (!json_object_is_type(items, json_type_array)) return true;
    const size_t count = json_object_array_length(items);
    for (size_t i = 0; list->each && i < count; i++)
        if (!list->each(list->context, root, item_at(items, i), why)) return false;
    json_object_object_add(root, list->key, json_object_new_array());
    return true;
}

static bool read_root(source *in, const long_list *list, json_object **root) {
    if (peek(in) == EOF) return invalid(in, "it is empty");
    if (!list || !take(in, '{'))
        return read_value(in, root) && (*root || invalid(in, "it holds only null"));
    *root = json_object_new_object();
    do {
        if (peek(in) != '}' && !read_member(in, list, *root)) return false;
    } while (take(in, ','));
    return expect(in, '}', "object value separator ',' expected");
}

static json_object *read_document(source *in, const long_list *list) {
    json_object *root = NULL;
    in->line = 1;
    in->tokener = json_tokener_new_ex(MAX_DEPTH);
    const bool done = (in->tokener || fail(in->why, "out of memory")) &&
                      read_root(in, list, &root) &&
                      (!list || hand_over_items(list, root, in->why)) &&
                      ((peek(in) == EOF && (!in->file || feof(in->file))) ||
                       invalid(in, "more text follows the value"));
    if (in->tokener) json_tokener_free(in->tokener);
    if (!done) json_object_put(root);
    return done ? root : NULL;
}

json_object *parse_json(const char *text, size_t bytes, problem *why) {
    return read_document(&(source){.next = text, .end = text + bytes, .why = why}, NULL);
}

json_object *read_json_file(const char *path, const char *list, json_item_fn *each, void *context,
                            problem *why) {
    source in = {fopen(path, "rbe"), .why = why};
    json_object *root = NULL;
    if (in.file) {
        size_t mark;
        in.block = allocate(BLOCK_BYTES, 1);
        has_more(&in);
        if (skip_byte_order_mark(in.block, &mark, why)) {
            in.next += mark;
            root = read_document(&in, &(long_list){list, each, context});
        }
        free(in.block);
        fclose(in.file);
    } else {
        problem_set(why, "%s", strerror(errno));
    }
    if (!root) problem_set(why, "%s: %s", path, why->text);
    return root;
}
