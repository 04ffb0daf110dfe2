/* What `python -m qcoll.evaluate` found: what each format does to a model's predictions. */
#ifndef HARNESS_RESULTS_ACCURACY_FILE_H
#define HARNESS_RESULTS_ACCURACY_FILE_H

#include <qcoll/qcoll.h>

#include "base/base.h"

/* Names are valid UTF-8, but not quoted for any output. A figure that the file lacks is NaN. */
typedef struct accuracy_layer {
    char *name;
    double snr_db, median_token_snr_db;
} accuracy_layer;

typedef struct accuracy_row {
    qc_format format;     /* with its group filled in; all zero for unquantized bf16 */
    double kl_divergence; /* never NaN: infinite if the model's output was not finite */
    double kl_standard_error;
    double top_token_changed; /* a share of the tokens */
    double perplexity, snr_db;
    accuracy_layer *worst_layers; /* the worst first */
    size_t worst_layer_count;
} accuracy_row;

typedef struct accuracy_file {
    char *path, *model;
    int ranks;
    int hosts; /* of per-host sums; 0 for exact ones, which no hosts change */
    size_t tokens, hidden_size, layers;
    double perplexity;  /* of the unsplit fp32 model */
    accuracy_row *rows; /* the first is unquantized bf16, and no other is */
    size_t count;
} accuracy_file;

/* Whether it says that it is one. False for a file that cannot be read, and for a pipe, which
 * could not be read again. */
bool is_accuracy_file(const char *path);

/* `file` must be freed either way. */
bool accuracy_file_read(const char *path, accuracy_file *file, problem *why);
void accuracy_file_free(accuracy_file *file);

/* NULL if the format was not evaluated with that group and mx rule. */
const accuracy_row *accuracy_file_find(const accuracy_file *file, qc_format format);

#endif
