/* Decides whether a format is accurate enough, and which of two formats is more accurate. Besides
 * the SNR, it uses the KL divergence that a format causes in a language model's predictions.
 * `python -m qcoll.evaluate` measures that divergence, and writes the file for --accuracy. */
#ifndef HARNESS_RESULTS_ACCURACY_BOUND_H
#define HARNESS_RESULTS_ACCURACY_BOUND_H

#include "cases/options/request.h"
#include "results/accuracy_file.h"

typedef struct accuracy_bound {
    double min_snr_db, max_kl;  /* limits on the SNR and the KL divergence; NaN is no limit */
    const accuracy_file *model; /* the --accuracy file; may be NULL if `max_kl` is NaN */
} accuracy_bound;

/* Makes the bound from --min-snr and --max-kl, and reads the --accuracy file into `model`. `model`
 * must start zeroed, and the caller frees it even after a failure. */
bool accuracy_bound_read(const request *asked, accuracy_file *model, accuracy_bound *bound,
                         problem *why);

/* Returns whether the user gave --min-snr or --accuracy. There is no default bound, as no SNR suits
 * every model. */
bool has_bound(const accuracy_bound *bound);

/* Returns the SNR that --min-snr applies to: the lower of the whole tensor's SNR and the median SNR
 * of its tokens (rows). `median_token_db` is NaN, and ignored, if the input is not a matrix. */
double bounded_snr_db(double whole_db, double median_token_db);

typedef struct format_loss {
    qc_format format;
    double snr_db;
    const accuracy_row *on_model; /* NULL if the format was not evaluated on a model */
    double kl_low, kl_high;       /* the KL divergence's likely range; 0 if `on_model` is NULL */
} format_loss;

/* Gathers a format's SNR and its figures in `model`, which may be NULL. `kl_low` and `kl_high` are
 * two standard errors below and above the KL divergence. If the model was evaluated with a number
 * of ranks other than `ranks`, they span at least half to twice the divergence. */
format_loss format_loss_of(const accuracy_file *model, qc_format format, int ranks, double snr_db);

/* Return whether the format is surely within the bound, or surely outside it. Both return false if
 * the answer depends on a figure that was not measured, or on a KL divergence for which
 * is_near_bound() is true. */
bool meets_bound(const accuracy_bound *bound, format_loss loss);
bool misses_bound(const accuracy_bound *bound, format_loss loss);

/* Returns whether the format's KL divergence may be on either side of the bound. */
bool is_near_bound(const accuracy_bound *bound, format_loss loss);

/* Returns a number that is lower for a more accurate format. That is the KL divergence if the
 * format was evaluated on a model. Otherwise it is minus the SNR, which is a poorer guide. */
double loss_rank(format_loss loss);

/* Returns whether `one` is more accurate than `other`. A format with a finite KL divergence on a
 * model beats one that was not evaluated. */
bool loses_less(format_loss one, format_loss other);

#endif
