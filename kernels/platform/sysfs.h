/* Reads numbers from files in /sys and /proc. */
#ifndef QC_PLATFORM_SYSFS_H
#define QC_PLATFORM_SYSFS_H

#include <stdbool.h>
#include <stdint.h>

/* Reads the number that follows `key` on the first line that starts with `key`. Returns false, and
 * leaves *value alone, if there is none. */
__attribute__((format(printf, 3, 4))) bool qc_read_number(uint64_t *value, const char *key,
                                                          const char *path_format, ...);

#endif
