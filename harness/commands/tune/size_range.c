#include "commands/tune/size_range.h"

#include <math.h>

#include "platform/sizes.h"

/* A tuning is trusted down to a quarter of its size and up to four times it. Beyond that, the
 * library's built-in rule is the better guess. */
enum { REACH = 4 };

size_range range_around(size_t tuned) {
    return (size_range){.tuned = tuned, .first = tuned / REACH, .last = tuned * REACH};
}

/* Returns the last size that is nearer to `below` than to `above`, by ratio. */
static size_t border(size_t below, size_t above) {
    const size_t middle = (size_t)(sqrt((double)below) * sqrt((double)above) * (1 + 1e-12));
    return qc_min(qc_max(middle, below), above - 1);
}

void range_share(size_range *range, size_t other) {
    if (other < range->tuned) range->first = qc_max(range->first, border(other, range->tuned) + 1);
    if (other <= range->tuned || (range->next && range->next < other)) return;
    const size_t middle = border(range->tuned, other);
    range->next = other;
    range->last = qc_min(range->last, middle);
    range->gap = qc_max(other / REACH, middle + 1) - range->last - 1;
}
