/* Checks a rank's output against the scalar oracle, in a few blocks of memory. */
#ifndef HARNESS_DATA_VERIFY_H
#define HARNESS_DATA_VERIFY_H

#include "data/inputs.h"

/* Fills the output's buffer and its guards with bytes that read as NaN in every float type. */
void poison_output(const operands *o, tensor buffer);

/* The elements that differ, plus any guard bytes that changed. Any NaN equals any other. With
 * `any_order` an fp32 sum may be off by what another order of adding explains. */
uint64_t count_wrong(const inputs *from, const operands *o, int rank, tensor output,
                     bool any_order);

#endif
