/* Numbers from /sys and /proc. */
#ifndef QC_PLATFORM_SYSFS_H
#define QC_PLATFORM_SYSFS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The number after `key` on the first line that starts with it. */
bool qc_read_number(const char *path, const char *key, uint64_t *value);

/* What can be allocated without swapping or reaching a cgroup's limit; SIZE_MAX if unknown. */
size_t qc_available_memory_bytes(void);

#endif
