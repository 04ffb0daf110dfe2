/* How far an output is from the exact sum of its float inputs. */
#ifndef HARNESS_DATA_ACCURACY_H
#define HARNESS_DATA_ACCURACY_H

#include "cases/sample.h"
#include "data/inputs.h"

/* Sums that can be merged across ranks. */
typedef struct error_tally {
    uint64_t outputs;
    double signal_energy;
    double noise_energy;
    double error_sum;
    double max_error;
    uint64_t inputs;
    uint64_t clipped;
    uint64_t flushed;
} error_tally;

bool has_accuracy(const operands *o);

/* Adds a rank's output to `error`, and what the unquantized bf16 collective would give for the
 * same elements to `bf16_error`. Seeded inputs repeat, so only their first period counts. Elements
 * whose exact sum is not finite are left out. */
void tally_errors(const inputs *from, const operands *o, int rank, tensor output,
                  error_tally *error, error_tally *bf16_error);

void tally_merge(error_tally *total, const error_tally *part);
accuracy accuracy_of(const error_tally *tally);

#endif
