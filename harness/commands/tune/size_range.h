/* Works out the sizes that a profile's entry covers, for both the tables and the file. */
#ifndef HARNESS_COMMANDS_TUNE_SIZE_RANGE_H
#define HARNESS_COMMANDS_TUNE_SIZE_RANGE_H

#include <stddef.h>

typedef struct size_range {
    size_t tuned, next; /* this entry's size, and the next larger one that was tuned, or 0 */
    size_t first, last; /* both included */
    size_t gap;         /* how many sizes after `last` have no entry, if a later range follows */
} size_range;

/* Returns the range of a size that has no tuned neighbours. */
size_range range_around(size_t tuned);

/* Shrinks the range so that it ends halfway to another size that was tuned for the same job. */
void range_share(size_range *range, size_t other);

#endif
