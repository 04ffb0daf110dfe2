/* Robust statistics for timings, which come in bursts of slow samples. */
#ifndef HARNESS_RESULTS_STATISTICS_H
#define HARNESS_RESULTS_STATISTICS_H

#include <stddef.h>

/* A value whose error, over its standard error, follows Student's t. */
typedef struct estimate {
    double value;
    double variance; /* the standard error, squared */
    double freedom;  /* degrees of it; 0 if the variance is unknown */
} estimate;

double median_of(const double *values, size_t count);

/* The variance of the values, from their median absolute deviation. */
double robust_variance(const double *values, size_t count);

/* The covariance after the fifth at each end is pulled in, scaled to estimate that of normal data.
 */
double robust_covariance(const double *a, const double *b, size_t count);

/* The mean of what is left without the fifth at each end. */
estimate trimmed_mean(const double *values, size_t count);

/* a - b for independent estimates. Of trimmed means, this is Yuen's test. */
estimate difference(estimate a, estimate b);

/* The trimmed mean of a[i] - b[i], for values that were taken together. */
estimate paired_difference(const double *a, const double *b, size_t count);

/* With more error, of known variance. */
estimate widened(estimate known, double variance);

/* Two-sided, for the hypothesis that the true value is 0. */
double p_value(estimate found);

/* Half the width of the interval that misses the true value with probability `alpha`. */
double margin_of(estimate found, double alpha);

/* Holm's correction, in place: the chance of any false finding among all the tests. */
void correct_p_values(double *p_values, size_t count);

#endif
