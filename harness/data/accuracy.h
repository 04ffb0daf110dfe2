/* Measures how far an output is from the exact sum of its float inputs. */
#ifndef HARNESS_DATA_ACCURACY_H
#define HARNESS_DATA_ACCURACY_H

#include "data/inputs.h"

typedef struct accuracy {
    double snr_db;                                  /* infinite if there is no error */
    double median_token_snr_db, worst_token_snr_db; /* NaN unless the input is a matrix */
    double max_error;
    double bias; /* the mean signed error */
    double clipped_share;
    double flushed_share;
} accuracy;

/* `tokens_by_snr` below is a histogram with bins of 0.1 dB from LEAST_TOKEN_DB to MOST_TOKEN_DB.
 * One more bin, EXACT_TOKEN_STEP, counts the tokens that have no error. */
enum {
    STEPS_PER_DB = 10,
    LEAST_TOKEN_DB = -20,
    MOST_TOKEN_DB = 160,
    EXACT_TOKEN_STEP = (MOST_TOKEN_DB - LEAST_TOKEN_DB) * STEPS_PER_DB + 1,
};

/* Running totals of error, which can be merged across ranks. If the input is a matrix, as with
 * --shape, each of its rows is one token. */
typedef struct error_tally {
    uint64_t outputs;
    double signal_energy;
    double noise_energy;
    double error_sum;
    double max_error;
    uint64_t inputs;
    uint64_t clipped;
    uint64_t flushed;
    uint64_t tokens;
    double worst_token_noise; /* the largest ratio of a token's noise energy to its signal energy */
    uint32_t tokens_by_snr[EXACT_TOKEN_STEP + 1];
} error_tally;

bool has_accuracy(const operands *o);

/* Adds the errors of a rank's output to `error`. Adds to `bf16_error` the errors that an
 * unquantized bf16 collective would make. Random inputs repeat after inputs_period() elements, and
 * only the first period is counted. Skips elements whose exact sum is not finite, and tokens whose
 * exact sums are all zero. */
void tally_errors(const inputs *from, const operands *o, int rank, tensor output,
                  error_tally *error, error_tally *bf16_error);

void tally_merge(error_tally *total, const error_tally *part);
accuracy accuracy_of(const error_tally *tally);

#endif
