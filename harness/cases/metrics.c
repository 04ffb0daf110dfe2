#include "cases/metrics.h"

#include <math.h>

#include "base/units.h"

const char *const metric_unit_names[] = {
    [UNIT_NUMBER] = "", [UNIT_NS] = "ns", [UNIT_DB] = "dB", [UNIT_BYTES_PER_SECOND] = "B/s"};

/* Formats a number with up to three decimals and no exponent: 0.123, 1.23, 12.3, 1234. */
static char *number_cell(double value) {
    const int decimals = value ? (value < 99.95) + (value < 9.995) + (value < 0.9995) : 0;
    return text_printf("%.*f", decimals, value);
}

static char *unit_cell(metric_unit unit, double value) {
    switch (unit) {
    case UNIT_NS: return text_printf("%s", show_time(value * 1e-9).text);
    case UNIT_DB: return text_printf("%.1f dB", value);
    case UNIT_BYTES_PER_SECOND: return number_cell(value * 1e-9);
    default: return number_cell(value);
    }
}

static char *speed_cell(const figures *all) {
    const double gigabytes = all->values[METRIC_BYTES_PER_SECOND] * 1e-9;
    return gigabytes > 0 ? text_printf("%.*f", gigabytes < 1 ? 2 : 1, gigabytes) : NULL;
}

static char *hosts_cell(const figures *all) {
    return all->values[METRIC_HOSTS] > 1 ? text_printf("%.0f", all->values[METRIC_HOSTS]) : NULL;
}

double snr_db_or_exact(double snr_db, double max_error) {
    return max_error == 0 ? INFINITY : snr_db;
}

/* Formats an SNR as decibels, as "exact", or as "-" if the output had NaNs. Returns NULL if errors
 * were not measured. The SNR is NaN both for an output with NaNs and when not measured, so the code
 * also tests METRIC_FLUSHED_SHARE, which is set whenever errors are measured. */
static char *error_cell(const figures *all, metric snr, metric max_error) {
    if (isnan(all->values[METRIC_SNR]) && isnan(all->values[METRIC_FLUSHED_SHARE])) return NULL;
    const double db = snr_db_or_exact(all->values[snr], all->values[max_error]);
    return isfinite(db) ? unit_cell(UNIT_DB, db) : text_printf(db > 0 ? "exact" : "-");
}

static char *snr_cell(const figures *all) {
    return error_cell(all, METRIC_SNR, METRIC_MAX_ERROR);
}

static char *bf16_snr_cell(const figures *all) {
    if (!case_is_collective(all->of)) return NULL;
    return error_cell(all, METRIC_BF16_SNR, METRIC_BF16_MAX_ERROR);
}

static char *slowest_cell(const figures *all) {
    const double rank = all->values[METRIC_SLOWEST_RANK], ns = all->values[METRIC_SLOWEST_BY];
    if (isnan(rank) || isnan(ns)) return NULL;
    return text_printf("rank %.0f by %s", rank, show_time(ns * 1e-9).text);
}

const metric_info metrics[METRIC_COUNT] = {
#define METRIC(name, field_name, ...) [name] = {.field = field_name, .unit = __VA_ARGS__},
#include "cases/metrics.def"
#undef METRIC
};

char *metric_cell(metric which, const figures *all) {
    const metric_info *info = &metrics[which];
    if (info->cell) return info->cell(all);
    const double value = all->values[which] / (info->per_element ? (double)all->of->elements : 1);
    return isfinite(value) ? unit_cell(info->unit, value) : NULL;
}
