/* The sizes that a profile's entry covers. The tables and the file both take them from here. */
#ifndef HARNESS_COMMANDS_TUNE_SIZE_RANGE_H
#define HARNESS_COMMANDS_TUNE_SIZE_RANGE_H

#include <stddef.h>

typedef struct size_range {
    size_t tuned, next; /* the next larger size that was tuned, or 0 */
    size_t first, last; /* both included */
    size_t gap;         /* how many sizes after `last` have no entry, if a later range follows */
} size_range;

size_range range_around(size_t tuned);

/* Gives way to another size that was tuned for the same job. */
void range_share(size_range *range, size_t other);

/* For people: "16384..131072". The caller frees these. */
char *range_text(size_range range);
char *range_gap_text(size_range range);

#endif
