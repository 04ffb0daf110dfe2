/* Makes the inputs of checked calls, which differ by call and rank, and computes their expected
 * results with the scalar kernels. Any input can be made again at any time, since ranks overwrite
 * theirs at their own pace. */
#ifndef HARNESS_COMMANDS_CHECK_CHECKED_DATA_H
#define HARNESS_COMMANDS_CHECK_CHECKED_DATA_H

#include "commands/check/checked/series.h"

typedef struct qc_data qc_data;

/* Returns NULL if memory runs out. `host_of` must stay valid until the data is destroyed. */
qc_data *qc_data_create(int ranks, const int *host_of, size_t largest_result_bytes, uint64_t seed);
void qc_data_destroy(qc_data *data);

/* Returns the size of the result that outputs are cut from: the sum, or all inputs in a row. */
size_t qc_result_bytes(const qc_step *step, int ranks);

void qc_data_fill(const qc_data *data, const qc_step *step, uint32_t call, int rank, void *input,
                  void *scales);

/* Returns a call's expected result, which is valid until another call's is asked for. */
const uint8_t *qc_data_result(qc_data *data, const qc_step *step, uint32_t call);

#endif
