/* Writes the file that -o names, for every command, and picks a path when there is no -o. */
#ifndef HARNESS_BASE_OUTPUT_H
#define HARNESS_BASE_OUTPUT_H

#include <stdio.h>

#include "base/base.h"

typedef struct output {
    const char *path; /* "-" is standard output */
    /* Prints the contents. It may be called more than once, and need not check for write errors. */
    void (*print)(FILE *stream, const void *context);
    const void *context;
    bool cut_short; /* the work is incomplete: keep an existing file, and save to PATH.partial */
    /* If `path` cannot be written, save to results_folder() so that no measurement is lost. */
    bool measured;
} output;

/* Checks whether `path` can be written, without changing it. Call this before long work. */
bool output_can_be_written(const char *path, problem *why);

/* Saves the output. An existing regular file is replaced only once the new one is complete. Returns
 * the path that was used, which the caller frees, or NULL. After saving to standard output,
 * anything else that is printed there goes to standard error. */
char *output_save(const output *out, problem *why);

/* Returns whether saving to `path` would replace a file that is not empty. */
bool output_would_replace(const char *path);

/* Returns whether `path` is a descriptor, pipe or device, to which only one output can be saved. */
bool output_is_stream(const char *path);

/* Returns the default folder for results, which may not exist yet: $QCOLL_RESULTS, or results/local
 * in a checkout, or qcoll/results in the XDG data folder. The caller frees it. */
char *results_folder(void);

/* Creates results_folder(), and returns a new dated path in it for the caller to free, or NULL. */
char *new_result_path(const char *suffix, problem *why);

#endif
