#include "results/accuracy_bound.h"

#include <math.h>

format_loss format_loss_of(const accuracy_file *model, qc_format format, double snr_db) {
    return (format_loss){format, snr_db, model ? accuracy_file_find(model, format) : NULL};
}

static double divergence(format_loss loss) {
    return loss.on_model ? loss.on_model->kl_divergence : INFINITY;
}

bool meets_bound(const accuracy_bound *bound, format_loss loss) {
    return (isnan(bound->min_snr_db) || loss.snr_db >= bound->min_snr_db) &&
           (isnan(bound->max_kl) || divergence(loss) <= bound->max_kl);
}

bool loses_less(format_loss one, format_loss other) {
    return one.on_model || other.on_model ? divergence(one) < divergence(other)
                                          : one.snr_db > other.snr_db;
}
