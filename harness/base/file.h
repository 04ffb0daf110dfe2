/* Whole files in, atomic files out. */
#ifndef HARNESS_BASE_FILE_H
#define HARNESS_BASE_FILE_H

#include <json.h>
#include <stdio.h>

#include "base/base.h"

/* The file's text, less any byte-order mark, with a NUL after it. The caller frees it. */
char *read_text_file(const char *path, size_t limit_bytes, size_t *bytes, problem *why);

/* Parses text that holds one JSON value and nothing more. Errors give the line. */
json_object *parse_json(const char *text, size_t bytes, problem *why);
json_object *read_json_file(const char *path, size_t limit_bytes, problem *why);

/* A file that replaces `path` only once it is complete. Devices and pipes are written directly. */
typedef struct atomic_file {
    FILE *stream;
    char *path;
    char *temporary;
} atomic_file;

bool atomic_file_open(atomic_file *file, const char *path, problem *why);
bool atomic_file_commit(atomic_file *file, problem *why);
void atomic_file_discard(atomic_file *file);

/* Whether `path` could be written, to find out before long work. Leaves it as it is. */
bool can_write_file(const char *path, problem *why);

#endif
