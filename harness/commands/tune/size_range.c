#include "commands/tune/size_range.h"

#include <math.h>

#include "base/base.h"
#include "platform/sizes.h"

/* A tuning is trusted this many times below and above its size; beyond, the rule knows better. */
enum { REACH = 4 };

size_range range_around(size_t tuned) {
    return (size_range){.tuned = tuned, .first = tuned / REACH, .last = tuned * REACH};
}

/* The last size that is nearer to `below` than to `above`, by ratio. */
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

char *range_text(size_range range) {
    return text_printf("%zu..%zu", range.first, range.last);
}

char *range_gap_text(size_range range) {
    return text_printf("%zu..%zu", range.last + 1, range.last + range.gap);
}
