/* Whether a format is accurate enough, and which of two is the more accurate. */
#ifndef HARNESS_RESULTS_ACCURACY_BOUND_H
#define HARNESS_RESULTS_ACCURACY_BOUND_H

#include "cases/options/request.h"
#include "results/accuracy_file.h"

typedef struct accuracy_bound {
    double min_snr_db, max_kl;  /* NaN sets no limit. */
    const accuracy_file *model; /* This may be NULL if there is no max_kl. */
} accuracy_bound;

/* Makes the bound from --min-snr, --max-kl and --accuracy, whose file it reads into `model`. That
 * must start zeroed, and the caller frees it even after a failure. */
bool accuracy_bound_read(const request *asked, accuracy_file *model, accuracy_bound *bound,
                         problem *why);

/* Returns whether the user limited the loss. There is no default, as no SNR suits every model. */
bool has_bound(const accuracy_bound *bound);

/* Returns the SNR that --min-snr applies to: the lower of the whole tensor's and the median
 * token's. The latter is NaN for a tensor that has no shape. */
double bounded_snr_db(double whole_db, double median_token_db);

typedef struct format_loss {
    qc_format format;
    double snr_db;
    const accuracy_row *on_model; /* This is NULL if the format was not evaluated on a model. */
} format_loss;

/* Gathers a format's SNR and its figures in `model`, which may be NULL. */
format_loss format_loss_of(const accuracy_file *model, qc_format format, double snr_db);

/* Both functions return false if the answer depends on a figure that was not measured. */
bool meets_bound(const accuracy_bound *bound, format_loss loss);
bool misses_bound(const accuracy_bound *bound, format_loss loss);

/* Returns a number that is lower for a more accurate format: its KL divergence if it was evaluated
 * on a model, and otherwise its negated SNR, which ranks formats less well. */
double loss_rank(format_loss loss);

/* Returns whether `one` is the more accurate. A format evaluated on a model beats any other. */
bool loses_less(format_loss one, format_loss other);

#endif
