/* Shared memory with no name: it is gone when the last process that holds it is. */
#ifndef QC_PLATFORM_MEMORY_H
#define QC_PLATFORM_MEMORY_H

#include "platform/error.h"

#define QC_HUGE_PAGE_BYTES ((size_t)2 << 20)

enum { QC_MAX_NODES = 1024 };

/* A file of fixed size with no pages yet. */
qc_status qc_memory_create(size_t bytes, int *file);

/* At an address that huge pages can have. */
qc_status qc_memory_map(int file, size_t bytes, uint8_t **start);

/* Says where pages that are reserved later will go. Sets errno when it returns false. */
bool qc_memory_bind(void *start, size_t bytes, const int *nodes, int node_count);

/* After this, touching the range cannot raise SIGBUS. */
qc_status qc_memory_reserve(int file, size_t offset, size_t bytes);

bool qc_memory_make_huge(void *start, size_t bytes);

/* Takes the page faults now rather than in the first calls, where the kernel can. */
void qc_memory_prefault(void *start, size_t bytes, bool for_writing);

#endif
