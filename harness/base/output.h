/* The one way in which a command writes the file that -o names, and where it goes without -o. */
#ifndef HARNESS_BASE_OUTPUT_H
#define HARNESS_BASE_OUTPUT_H

#include <stdio.h>

#include "base/base.h"

typedef struct output {
    const char *path; /* "-" is standard output */
    /* May be called more than once. Errors are found from the stream. */
    void (*print)(FILE *stream, const void *context);
    const void *context;
    bool cut_short; /* so it goes beside a file that is there, as PATH.partial */
    bool measured;  /* so if it cannot be written, it is put in results_folder() instead */
} output;

/* Finds out before long work whether the place can be written, and leaves it as it is. */
bool output_can_be_written(const char *path, problem *why);

/* A regular file is replaced only by a whole one. Returns the name under which it was saved, which
 * the caller frees, or NULL. If it went to standard output, all that is printed there later goes to
 * standard error. */
char *output_save(const output *out, problem *why);

/* Whether there is a file with something in it, which saving would replace. */
bool output_would_replace(const char *path);

/* Where results go when no file is named: $QCOLL_RESULTS, or results/local in a checkout, or
 * qcoll/results in the XDG data folder. It may not exist yet. The caller frees it, and the path
 * below. */
char *results_folder(void);

/* A dated name there that no file has, after making the folder. */
char *new_result_path(const char *suffix, problem *why);

#endif
