/* What `python -m qcoll.evaluate` found: what each format does to a model's predictions. */
#ifndef HARNESS_RESULTS_ACCURACY_FILE_H
#define HARNESS_RESULTS_ACCURACY_FILE_H

#include <qcoll/qcoll.h>

#include "base/base.h"

/* What one format does to the model. A figure that the file lacks is NaN. */
typedef struct accuracy_row {
    qc_format format;     /* Its group is filled in. It is all zero for unquantized bf16. */
    double kl_divergence; /* This is never NaN, but infinite if the output was not finite. */
    double kl_standard_error;
    double top_token_changed; /* a share of the tokens */
    double perplexity;
} accuracy_row;

typedef struct accuracy_file {
    char *path, *model; /* Both are valid UTF-8, but not quoted for any output. */
    int ranks;
    int hosts; /* Per-host sums were evaluated for this many hosts. It is 0 for exact sums. */
    size_t tokens, hidden_size, layers;
    double perplexity;  /* This is the perplexity of the unsplit fp32 model. */
    accuracy_row *rows; /* The first row, and no other, is unquantized bf16. */
    size_t count;
} accuracy_file;

/* Returns whether the file declares itself an accuracy file. That is false for a file that cannot
 * be read, and for a pipe, which this check would use up. */
bool is_accuracy_file(const char *path);

/* The caller frees `file`, even after a failure. */
bool accuracy_file_read(const char *path, accuracy_file *file, problem *why);
void accuracy_file_free(accuracy_file *file);

/* Returns NULL if the format was not evaluated with that group and mx rule. */
const accuracy_row *accuracy_file_find(const accuracy_file *file, qc_format format);

#endif
