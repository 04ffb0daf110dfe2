/* Whether a format is accurate enough, and which of two is the more accurate. */
#ifndef HARNESS_RESULTS_ACCURACY_BOUND_H
#define HARNESS_RESULTS_ACCURACY_BOUND_H

#include "cases/options/request.h"
#include "results/accuracy_file.h"

typedef struct accuracy_bound {
    double min_snr_db, max_kl;  /* NaN sets no limit */
    const accuracy_file *model; /* may be NULL if there is no max_kl */
} accuracy_bound;

/* From the flags of TAKES_BOUNDS. `model` starts zeroed, and must be freed either way. */
bool accuracy_bound_read(const request *asked, accuracy_file *model, accuracy_bound *bound,
                         problem *why);

/* Without one no format is advised, since the signal-to-noise ratio does not rank formats. */
bool has_bound(const accuracy_bound *bound);

/* What --min-snr bounds. The median token's ratio is NaN without a shape. */
double bounded_snr_db(double whole_db, double median_token_db);

typedef struct format_loss {
    qc_format format;
    double snr_db;
    const accuracy_row *on_model; /* NULL if it was not evaluated */
} format_loss;

/* `model` may be NULL. */
format_loss format_loss_of(const accuracy_file *model, qc_format format, double snr_db);

/* A loss that was not measured neither meets nor misses a bound on it. */
bool meets_bound(const accuracy_bound *bound, format_loss loss);
bool misses_bound(const accuracy_bound *bound, format_loss loss);

/* By the model if either was evaluated, since the ratio ranks formats poorly; else by the ratio. */
bool loses_less(format_loss one, format_loss other);

#endif
