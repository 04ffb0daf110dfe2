/* What the fuzz targets share. Each checks laws on what its parser accepts, beyond not crashing. */
#ifndef HARNESS_TESTS_FUZZ_H
#define HARNESS_TESTS_FUZZ_H

#include <stdlib.h>
#include <string.h>

#include "base/base.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes);

/* Unlike assert(), also in a release build. */
#define require(law)                                                                               \
    ((law) ? (void)0 : (say("%s:%d: not true: %s", __FILE__, __LINE__, #law), abort()))

/* The input with a NUL after it. The caller frees it. */
char *input_text(const uint8_t *data, size_t bytes);

/* The path of a file in memory that holds the input, until the next call. */
char *input_file(const uint8_t *data, size_t bytes);

#endif
