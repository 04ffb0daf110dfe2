/* Robust statistics for timings, which often include bursts of slow samples. */
#ifndef HARNESS_RESULTS_STATISTICS_H
#define HARNESS_RESULTS_STATISTICS_H

#include <stddef.h>

/* An estimated value. Its error divided by its standard error follows Student's t distribution. */
typedef struct estimate {
    double value;
    double variance; /* the standard error, squared */
    double freedom;  /* the degrees of freedom; 0 if the variance is unknown */
} estimate;

double median_of(const double *values, size_t count);

/* Estimates the variance of the values from their median absolute deviation. */
double robust_variance(const double *values, size_t count);

/* Estimates a covariance in spite of outliers. The lowest and the highest fifth of each list are
 * clamped to the range of the rest. The result is then scaled up to make up for the clamping. */
double robust_covariance(const double *a, const double *b, size_t count);

/* Returns the mean of the values without their lowest and their highest fifth. */
estimate trimmed_mean(const double *values, size_t count);

/* Returns a - b for independent estimates. If both are trimmed means, p_value() of the result is
 * Yuen's t-test. */
estimate difference(estimate a, estimate b);

/* Returns the trimmed mean of a[i] - b[i], for values that were measured in pairs. */
estimate paired_difference(const double *a, const double *b, size_t count);

/* Adds an independent error, whose variance is known exactly, to an estimate. */
estimate widened(estimate known, double variance);

/* Returns the two-sided p-value for the hypothesis that the true value is 0. */
double p_value(estimate found);

/* Returns half the width of the interval that misses the true value with probability `alpha`. */
double margin_of(estimate found, double alpha);

/* Applies Holm's correction in place. Each p-value then bounds the chance of any false finding
 * among all the tests. */
void correct_p_values(double *p_values, size_t count);

#endif
