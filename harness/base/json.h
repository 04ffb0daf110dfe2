/* JSON in and out, through json-c. Errors give the line. A whole number is read as an integer,
 * however it is written. */
#ifndef HARNESS_BASE_JSON_H
#define HARNESS_BASE_JSON_H

#include <json.h>

#include "base/base.h"

/* Parses text that holds one value and nothing more. */
json_object *parse_json(const char *text, size_t bytes, problem *why);

/* `root` has the members that came before the list. */
typedef bool json_item_fn(void *context, json_object *root, json_object *item, problem *why);

/* For an object with one list that may be too long to hold in memory. Its items go to `each`, which
 * may be NULL, and the list comes back empty. */
json_object *read_json_file(const char *path, const char *list, json_item_fn *each, void *context,
                            problem *why);

#endif
