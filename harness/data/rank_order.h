/* Decides which --data file belongs to which rank. */
#ifndef HARNESS_DATA_RANK_ORDER_H
#define HARNESS_DATA_RANK_ORDER_H

#include "base/base.h"

/* A shell sorts the matches of a pattern as text: rank1, rank10, rank2. This puts such paths in
 * the order of their numbers, and leaves any other order as it was typed. Returns whether a path
 * moved. */
bool put_in_rank_order(const char **paths, size_t count);

#endif
