/* Anonymous shared memory, which disappears when the last process that holds it ends. */
#ifndef QC_PLATFORM_MEMORY_H
#define QC_PLATFORM_MEMORY_H

#include "platform/error.h"

enum { QC_MAX_NODES = 1024 };

/* Returns the size of a transparent huge page: 2 MiB with 4 KiB base pages, but 512 MiB with 64 KiB
 * ones. */
size_t qc_huge_page_bytes(void);

/* Creates a memfd of fixed size. qc_memory_reserve() allocates its pages later. */
qc_status qc_memory_create(size_t bytes, int *file);

/* A mapping of shared memory. In the child of a fork() it becomes a private copy, whose writes
 * reach no other process. qc_memory_map() links the struct into a global list, so the struct must
 * not move until qc_memory_unmap(). */
typedef struct qc_mapping {
    uint8_t *start; /* NULL if it is not mapped */
    size_t bytes;
    int file;
    bool inherited; /* true in the child of a fork() */
    struct qc_mapping *next;
} qc_mapping;

/* Maps the start of the file at a multiple of `alignment`. The file must stay open. */
qc_status qc_memory_map(qc_mapping *mapping, int file, size_t bytes, size_t alignment);
void qc_memory_unmap(qc_mapping *mapping);

/* Chooses the NUMA nodes for pages that are not yet reserved. Sets errno when it returns false. */
bool qc_memory_bind(void *start, size_t bytes, const int *nodes, int node_count);

/* Allocates the pages of a range of the file, so that touching them cannot raise SIGBUS. */
qc_status qc_memory_reserve(int file, size_t offset, size_t bytes);

/* Asks for huge pages. Returns true only if the range is whole huge pages and they are granted. */
bool qc_memory_make_huge(void *start, size_t bytes);

/* Takes the range's page faults now, if this version of Linux can, so that the first collectives
 * are not slow. */
void qc_memory_prefault(void *start, size_t bytes, bool for_writing);

#endif
