/* Shared memory with no name: it is gone when the last process that holds it is. */
#ifndef QC_PLATFORM_MEMORY_H
#define QC_PLATFORM_MEMORY_H

#include "platform/error.h"

enum { QC_MAX_NODES = 1024 };

/* A transparent huge page is what one page of 8-byte table entries maps: 2 MiB with 4 KiB base
 * pages, but 512 MiB with 64 KiB ones. */
size_t qc_huge_page_bytes(void);

/* A file of fixed size with no pages yet. */
qc_status qc_memory_create(size_t bytes, int *file);

/* In the child of a fork() this becomes a private view, so nothing that the child does reaches the
 * processes that share it. It must not move while it is mapped. */
typedef struct qc_mapping {
    uint8_t *start; /* NULL if it is not mapped */
    size_t bytes;
    int file;
    bool inherited; /* true in such a child */
    struct qc_mapping *next;
} qc_mapping;

/* Maps the start of the file at a multiple of `alignment`. The file must stay open. */
qc_status qc_memory_map(qc_mapping *mapping, int file, size_t bytes, size_t alignment);
void qc_memory_unmap(qc_mapping *mapping);

/* Says where pages that are reserved later will go. Sets errno when it returns false. */
bool qc_memory_bind(void *start, size_t bytes, const int *nodes, int node_count);

/* After this, touching the range cannot raise SIGBUS. */
qc_status qc_memory_reserve(int file, size_t offset, size_t bytes);

/* False unless the range is whole huge pages, and the kernel has granted them. */
bool qc_memory_make_huge(void *start, size_t bytes);

/* Takes the page faults now rather than in the first calls, where the kernel can. */
void qc_memory_prefault(void *start, size_t bytes, bool for_writing);

#endif
