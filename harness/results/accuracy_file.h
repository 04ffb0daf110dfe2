/* Reads an accuracy file, in which `python -m qcoll.evaluate` records how each format changes a
 * language model's predictions. */
#ifndef HARNESS_RESULTS_ACCURACY_FILE_H
#define HARNESS_RESULTS_ACCURACY_FILE_H

#include <qcoll/qcoll.h>

#include "base/base.h"

/* What one format does to the model. A figure that the file lacks is NaN. */
typedef struct accuracy_row {
    /* The format, with its group size filled in. All fields are zero for unquantized bf16. */
    qc_format format;
    /* The KL divergence of the next-token distribution from the original model's. It is never NaN,
     * and is infinite if the model's output was not finite. */
    double kl_divergence;
    double kl_standard_error;
    double top_token_changed; /* the share of positions at which the likeliest token changed */
    double perplexity;
} accuracy_row;

typedef struct accuracy_file {
    char *path, *model; /* valid UTF-8, but not escaped for a terminal or for HTML */
    int ranks;
    /* The number of hosts simulated with `--sum per-host`, which quantizes only each host's sum. It
     * is 0 if the file was made without that option. */
    int hosts;
    size_t tokens, hidden_size, layers;
    double perplexity;  /* of the original model, in fp32 and not split over ranks */
    accuracy_row *rows; /* The first row, and no other, is unquantized bf16. */
    size_t count;
} accuracy_file;

/* Returns whether the file's "kind" is "accuracy". Returns false for a file that cannot be read.
 * Also returns false for a pipe, since reading it here would consume its contents. */
bool is_accuracy_file(const char *path);

/* The caller frees `file`, even after a failure. */
bool accuracy_file_read(const char *path, accuracy_file *file, problem *why);
void accuracy_file_free(accuracy_file *file);

/* Returns the row whose format equals `format` in every field, such as the group size, or NULL. */
const accuracy_row *accuracy_file_find(const accuracy_file *file, qc_format format);

#endif
