#include "results/statistics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/base.h"

/* With more degrees of freedom than this, Student's t is as good as the normal distribution. */
#define MOST_FREEDOM 1e4

static double *sorted_copy(const double *values, size_t count) {
    double *copy = memcpy(allocate(count, sizeof *copy), values, count * sizeof *copy);
    qsort(copy, count, sizeof *copy, compare_doubles);
    return copy;
}

double median_of(const double *values, size_t count) {
    if (!count) return NAN;
    AUTO_FREE double *sorted = sorted_copy(values, count);
    return (sorted[(count - 1) / 2] + sorted[count / 2]) / 2;
}

double robust_variance(const double *values, size_t count) {
    const double median = median_of(values, count);
    AUTO_FREE double *deviations = allocate(count, sizeof *deviations);
    for (size_t i = 0; i < count; i++)
        deviations[i] = fabs(values[i] - median);
    const double spread = 1.482602218505602 * median_of(deviations, count);
    return spread * spread;
}

static size_t trimmed_per_end(size_t count) {
    return count / 5;
}

static double kept_of(size_t count) {
    return (double)(count - 2 * trimmed_per_end(count));
}

/* Clamps the values to the range that a trimmed mean keeps, and subtracts their mean. The caller
 * frees the result. */
static double *winsorized_deviations(const double *values, size_t count) {
    double *result = sorted_copy(values, count), sum = 0;
    const size_t cut = trimmed_per_end(count);
    const double low = result[cut], high = result[count - 1 - cut];
    for (size_t i = 0; i < count; i++)
        sum += result[i] = fmin(fmax(values[i], low), high) - low;
    for (size_t i = 0; i < count; i++)
        result[i] -= sum / (double)count;
    return result;
}

/* Returns the covariance of the trimmed means of `a` and `b`. */
static double mean_covariance(const double *a, const double *b, size_t count) {
    if (count < 2) return 0;
    AUTO_FREE double *x = winsorized_deviations(a, count);
    AUTO_FREE double *y = winsorized_deviations(b, count);
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += x[i] * y[i];
    return sum / (kept_of(count) * (kept_of(count) - 1));
}

double robust_covariance(const double *a, const double *b, size_t count) {
    return mean_covariance(a, b, count) * (double)count;
}

estimate trimmed_mean(const double *values, size_t count) {
    if (!count) return (estimate){.value = NAN};
    double *sorted = sorted_copy(values, count), sum = 0;
    for (size_t i = trimmed_per_end(count); i < count - trimmed_per_end(count); i++)
        sum += sorted[i];
    free(sorted);
    return (estimate){sum / kept_of(count), mean_covariance(values, values, count),
                      kept_of(count) - 1};
}

estimate difference(estimate a, estimate b) {
    estimate result = {a.value - b.value, a.variance + b.variance, 0};
    if (a.freedom <= 0 || b.freedom <= 0) return result;
    const double share = result.variance > 0 ? a.variance / result.variance : 0.5;
    result.freedom = 1 / (share * share / a.freedom + (1 - share) * (1 - share) / b.freedom);
    return result;
}

estimate paired_difference(const double *a, const double *b, size_t count) {
    AUTO_FREE double *differences = allocate(count, sizeof *differences);
    for (size_t i = 0; i < count; i++)
        differences[i] = a[i] - b[i];
    return trimmed_mean(differences, count);
}

estimate widened(estimate known, double variance) {
    return difference(known, (estimate){0, variance, MOST_FREEDOM});
}

/* The regularized incomplete beta function, from its continued fraction by Lentz's method. */
static double incomplete_beta(double a, double b, double x) {
    double fraction = 1, c = 1, d = 0;
    for (int step = 1; step < 2000; step++) {
        const double m = step >> 1;
        const double term = step & 1 ? -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
                                     : m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m));
        d = 1 / (1 + term * d + 1e-300);
        c = 1 + term / c + 1e-300;
        fraction *= c * d;
        if (fabs(c * d - 1) < 1e-14) break;
    }
    return exp(lgamma(a + b) - lgamma(a) - lgamma(b) + a * log(x) + b * log1p(-x)) / (a * fraction);
}

static double student_tails(double t_squared, double freedom) {
    const double a = fmin(freedom, MOST_FREEDOM) / 2, x = 2 * a / (2 * a + t_squared);
    if (x <= 0 || x >= 1) return x;
    /* The continued fraction converges quickly only for x below this bound. Above the bound, use
     * the symmetry I(x; a, b) = 1 - I(1 - x; b, a). */
    if (x < (a + 1) / (a + 2.5)) return incomplete_beta(a, 0.5, x);
    return 1 - incomplete_beta(0.5, a, 1 - x);
}

double p_value(estimate found) {
    if (found.freedom <= 0 || found.value == 0) return 1;
    if (found.variance <= 0) return 0;
    return student_tails(found.value * found.value / found.variance, found.freedom);
}

double margin_of(estimate found, double alpha) {
    if (found.freedom <= 0) return INFINITY;
    double low = 1e-3, high = 1e9;
    for (int step = 0; step < 40; step++) {
        const double t = sqrt(low * high);
        *(student_tails(t * t, found.freedom) > alpha ? &low : &high) = t;
    }
    return high * sqrt(found.variance);
}

static int ascending_targets(const void *a, const void *b) {
    return compare_doubles(*(double *const *)a, *(double *const *)b);
}

void correct_p_values(double *p_values, size_t count) {
    double **order = (double **)allocate(count, sizeof *order), highest = 0;
    for (size_t i = 0; i < count; i++)
        order[i] = &p_values[i];
    qsort((void *)order, count, sizeof *order, ascending_targets);
    for (size_t i = 0; i < count; i++)
        *order[i] = highest = fmax(highest, fmin(1, *order[i] * (double)(count - i)));
    free((void *)order);
}
