/* Parses and builds JSON through json-c. Error messages include the line number. A whole number is
 * read as an integer, even if it is written as 128.0. */
#ifndef HARNESS_BASE_JSON_H
#define HARNESS_BASE_JSON_H

#include <json.h>
#include <math.h>
#include <stdlib.h>

#include "base/base.h"

/* Parses text that holds one value and nothing more. */
json_object *parse_json(const char *text, size_t bytes, problem *why);

/* The callback to which read_json_file() passes each item of a long array. `root` is the file's
 * top-level object, with only the members that have been read so far. */
typedef bool json_item_fn(void *context, json_object *root, json_object *item, problem *why);

/* Reads a file that holds a JSON object. `list` is the key of an array in that object that may be
 * too long to hold in memory. The array's items are passed one by one to `each`, which may be NULL,
 * and are left out of the result. */
json_object *read_json_file(const char *path, const char *list, json_item_fn *each, void *context,
                            problem *why);

/* ---- Reading and adding fields ---- */

/* The getters below return NULL, NaN or 0 for a field that is missing or has another type. */
static inline json_object *member(json_object *object, const char *key) {
    return json_object_object_get(object, key);
}

static inline const char *text_member(json_object *object, const char *key) {
    json_object *value = member(object, key);
    return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : NULL;
}

static inline double number_member(json_object *object, const char *key) {
    json_object *value = member(object, key);
    if (json_object_is_type(value, json_type_double) || json_object_is_type(value, json_type_int))
        return json_object_get_double(value);
    return NAN;
}

static inline size_t length_of(json_object *list) {
    return json_object_is_type(list, json_type_array) ? json_object_array_length(list) : 0;
}

static inline json_object *item_at(json_object *list, size_t index) {
    return json_object_array_get_idx(list, index);
}

/* Adds a field, and returns its value, which the object now owns. */
static inline json_object *put_value(json_object *object, const char *key, json_object *value) {
    json_object_object_add(object, key, value);
    return value;
}

/* Returns the list under `key`, and first adds an empty one if there is none. */
static inline json_object *list_under(json_object *object, const char *key) {
    json_object *list = member(object, key);
    return list ? list : put_value(object, key, json_object_new_array());
}

/* Adds an empty object under `key`, and returns it. */
static inline json_object *put_object(json_object *object, const char *key) {
    return put_value(object, key, json_object_new_object());
}

static inline json_object *append_object(json_object *list) {
    json_object_array_add(list, json_object_new_object());
    return item_at(list, length_of(list) - 1);
}

static inline void append_text(json_object *list, const char *text) {
    json_object_array_add(list, json_object_new_string(text));
}

static inline void put_text(json_object *object, const char *key, const char *text) {
    put_value(object, key, json_object_new_string(text));
}

static inline void put_count(json_object *object, const char *key, uint64_t count) {
    put_value(object, key, json_object_new_int64((int64_t)count));
}

/* Returns the index of `key`: 0 for the first distinct key seen, 1 for the second, and so on. The
 * object `positions` remembers the indices between calls. */
static inline size_t position_of(json_object *positions, const char *key) {
    if (!member(positions, key)) put_count(positions, key, json_object_object_length(positions));
    return (size_t)json_object_get_int64(member(positions, key));
}

static inline void put_flag(json_object *object, const char *key, bool flag) {
    put_value(object, key, json_object_new_boolean(flag));
}

/* Makes a JSON number, rounded to 12 digits so that it is the same when saved and read back. */
static inline json_object *new_number(double number) {
    char digits[32];
    snprintf(digits, sizeof digits, "%.12g", number);
    return json_object_new_double_s(strtod(digits, NULL), digits);
}

/* Adds a number, unless it is NaN or infinite, which JSON cannot hold. */
static inline void put_number(json_object *object, const char *key, double number) {
    if (isfinite(number)) put_value(object, key, new_number(number));
}

#endif
