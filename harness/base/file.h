/* Reading the text files that users give. */
#ifndef HARNESS_BASE_FILE_H
#define HARNESS_BASE_FILE_H

#include "base/base.h"

/* The file's text, less any byte-order mark, with a NUL after it. The caller frees it. */
char *read_text_file(const char *path, size_t limit_bytes, size_t *bytes, problem *why);

/* Fails for a byte-order mark of UTF-16, and sets *bytes to the length of one of UTF-8. `start` has
 * three bytes, or ends with a NUL. */
bool skip_byte_order_mark(const char *start, size_t *bytes, problem *why);

#endif
