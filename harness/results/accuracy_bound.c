#include "results/accuracy_bound.h"

#include <math.h>

/* The default for --max-kl, which limits the KL divergence that a format causes in a language
 * model's predictions. In docs/accuracy.md, formats below this limit change the model's likeliest
 * token at most about 2% of the time. A limit ten times as high would admit every 8-bit format. */
#define USUAL_MAX_KL 0.001

/* A KL divergence is measured with one number of ranks. With any other number, it is assumed to be
 * up to this many times higher or lower. docs/accuracy.md found a factor of up to 1.6 between 2 and
 * 16 ranks. */
#define OTHER_RANKS_FACTOR 2

/* A KL divergence that was measured on fewer tokens than this has no standard error, so it is
 * treated as infinitely uncertain. */
enum { LEAST_TOKENS = 17 };

bool accuracy_bound_read(const request *asked, accuracy_file *model, accuracy_bound *bound,
                         problem *why) {
    *bound = (accuracy_bound){asked->min_snr_db, asked->max_kl, NULL};
    if (!asked->accuracy)
        return isnan(bound->max_kl) ||
               fail(why, "--max-kl needs --accuracy FILE, from python -m qcoll.evaluate");
    if (isnan(bound->max_kl)) bound->max_kl = USUAL_MAX_KL;
    bound->model = model;
    return accuracy_file_read(asked->accuracy, model, why);
}

bool has_bound(const accuracy_bound *bound) {
    return bound->model || !isnan(bound->min_snr_db);
}

/* Takes the lower of the two SNRs. A single token (row of the tensor) with huge values can lift the
 * whole tensor's SNR far above the SNR of most tokens. */
double bounded_snr_db(double whole_db, double median_token_db) {
    return fmin(whole_db, median_token_db);
}

format_loss format_loss_of(const accuracy_file *model, qc_format format, int ranks, double snr_db) {
    const accuracy_row *row = model ? accuracy_file_find(model, format) : NULL;
    if (!row) return (format_loss){format, snr_db, .on_model = NULL};
    const double kl = row->kl_divergence, factor = ranks == model->ranks ? 1 : OTHER_RANKS_FACTOR;
    const double noise = model->tokens < LEAST_TOKENS ? INFINITY : 2 * row->kl_standard_error;
    /* fmin() and fmax() ignore the NaN of a file that gives no standard error. */
    return (format_loss){format, snr_db, row, fmin(kl - noise, kl / factor),
                         fmax(kl + noise, kl * factor)};
}

static double divergence(format_loss loss) {
    return loss.on_model ? loss.on_model->kl_divergence : INFINITY;
}

bool meets_bound(const accuracy_bound *bound, format_loss loss) {
    return (isnan(bound->min_snr_db) || loss.snr_db >= bound->min_snr_db) &&
           (isnan(bound->max_kl) || (loss.on_model && loss.kl_high <= bound->max_kl));
}

bool misses_bound(const accuracy_bound *bound, format_loss loss) {
    return loss.snr_db < bound->min_snr_db || (loss.on_model && loss.kl_low > bound->max_kl);
}

bool is_near_bound(const accuracy_bound *bound, format_loss loss) {
    return loss.on_model && loss.kl_low <= bound->max_kl && loss.kl_high > bound->max_kl;
}

double loss_rank(format_loss loss) {
    return loss.on_model ? divergence(loss) : -loss.snr_db;
}

bool loses_less(format_loss one, format_loss other) {
    if (!one.on_model != !other.on_model) return divergence(one) < divergence(other);
    return loss_rank(one) < loss_rank(other);
}
