/* Parses JSON through json-c. Errors give the line. A whole number is read as an integer, even if
 * it is written as 128.0. */
#ifndef HARNESS_BASE_JSON_H
#define HARNESS_BASE_JSON_H

#include <json.h>

#include "base/base.h"

/* Parses text that holds one value and nothing more. */
json_object *parse_json(const char *text, size_t bytes, problem *why);

/* Receives one item of a long list. `root` holds the object's members that came before the list. */
typedef bool json_item_fn(void *context, json_object *root, json_object *item, problem *why);

/* Reads a JSON object whose member named `list` may be too long to hold in memory. That list's
 * items go one by one to `each`, which may be NULL, and the list is empty in the result. */
json_object *read_json_file(const char *path, const char *list, json_item_fn *each, void *context,
                            problem *why);

#endif
