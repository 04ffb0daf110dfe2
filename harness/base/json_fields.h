/* Adding fields to a JSON object. */
#ifndef HARNESS_BASE_JSON_FIELDS_H
#define HARNESS_BASE_JSON_FIELDS_H

#include <json.h>
#include <math.h>

#include "base/base.h"

/* Returns the value, which the object now owns. */
static inline json_object *put_value(json_object *object, const char *key, json_object *value) {
    json_object_object_add(object, key, value);
    return value;
}

static inline void put_text(json_object *object, const char *key, const char *text) {
    put_value(object, key, json_object_new_string(text));
}

static inline void put_count(json_object *object, const char *key, uint64_t count) {
    put_value(object, key, json_object_new_int64((int64_t)count));
}

static inline void put_flag(json_object *object, const char *key, bool flag) {
    put_value(object, key, json_object_new_boolean(flag));
}

/* Leaves out NaN and infinity, which JSON does not have. */
static inline void put_number(json_object *object, const char *key, double number) {
    if (!isfinite(number)) return;
    char digits[32];
    snprintf(digits, sizeof digits, "%.12g", number);
    put_value(object, key, json_object_new_double_s(number, digits));
}

#endif
