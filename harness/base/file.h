/* Reads the text files that users give, and finds those that come with the program. */
#ifndef HARNESS_BASE_FILE_H
#define HARNESS_BASE_FILE_H

#include "base/base.h"

/* Returns a file's text without any byte-order mark, or NULL on failure. The caller frees the text.
 * *bytes gets the text's length. If `bytes` is NULL, a file that contains a zero byte is an
 * error. */
char *read_text_file(const char *path, size_t limit_bytes, size_t *bytes, problem *why);

/* Sets *bytes to the length of the UTF-8 byte-order mark at `start`, or to 0 if there is none.
 * Fails on a UTF-16 mark. `start` must have at least three bytes, or end with a NUL. */
bool skip_byte_order_mark(const char *start, size_t *bytes, problem *why);

/* Resolves `relative` against the folder of this program's executable. Returns the absolute path,
 * which the caller frees, or NULL if the path does not exist. */
char *beside_program(const char *relative);

#endif
