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
    /* Set if the work was interrupted. A non-empty file at `path` is then not replaced, and the
     * output goes to PATH.partial instead. */
    bool cut_short;
    /* Set if the output holds measurements. So that they are not lost, they are saved in
     * results_folder() if `path` cannot be written. */
    bool measured;
} output;

/* Checks that `path` can be written, without changing the file. Call this before a long run, so
 * that a bad path fails early. */
bool output_can_be_written(const char *path, problem *why);

/* Saves the output, and returns the path that was used, or NULL on failure. The caller frees the
 * path. An existing regular file is replaced only once the new file is complete. Saving to stdout
 * redirects all later printing on stdout to stderr. */
char *output_save(const output *out, problem *why);

/* Returns whether saving to `path` would replace a file that is not empty. */
bool output_would_replace(const char *path);

/* Returns whether `path` is a descriptor, pipe or device. Such a path can take only one output,
 * since a second would be appended to the first. */
bool output_is_stream(const char *path);

/* Returns the default folder for results, which may not exist yet: $QCOLL_RESULTS, or results/local
 * in a checkout, or qcoll/results in the XDG data folder. The caller frees it. */
char *results_folder(void);

/* Creates results_folder(), and returns an unused path in it that is named after the date and time.
 * Returns NULL on failure. The caller frees the path. */
char *new_result_path(const char *suffix, problem *why);

#endif
