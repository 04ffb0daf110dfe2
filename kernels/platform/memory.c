#include "platform/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/mempolicy.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "platform/sizes.h"

/* Older C libraries lack these madvise() values. Older versions of Linux answer them with
 * EINVAL. */
enum { ADVISE_POPULATE_READ = 22, ADVISE_POPULATE_WRITE = 23, ADVISE_COLLAPSE = 25 };

/* Memory is reserved in steps of this size. A signal makes fallocate() start over, so with frequent
 * signals one large call might never finish. */
enum { RESERVE_STEP_BYTES = 8 << 20 };

static pthread_mutex_t mappings_lock = PTHREAD_MUTEX_INITIALIZER;
static qc_mapping *mappings;

size_t qc_huge_page_bytes(void) {
    const size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    return page_bytes / 8 * page_bytes;
}

qc_status qc_memory_create(size_t bytes, int *file) {
    struct rlimit limit; /* a file larger than this limit would raise SIGXFSZ */
    if (!getrlimit(RLIMIT_FSIZE, &limit) && bytes > limit.rlim_cur)
        return qc_fail(
            QC_ERROR_MEMORY,
            "the communicator needs %zu bytes of shared memory, more than the file size limit "
            "(ulimit -f)",
            bytes);

    *file = memfd_create("qcoll", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (*file < 0) return qc_fail_errno("create shared memory");
    if (ftruncate(*file, (off_t)bytes)) return qc_fail_errno("size the shared memory");
    fcntl(*file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW);
    return QC_OK;
}

static void lock_mappings(void) {
    pthread_mutex_lock(&mappings_lock);
}

static void unlock_mappings(void) {
    pthread_mutex_unlock(&mappings_lock);
}

static void make_mappings_private(void) {
    for (qc_mapping *mapping = mappings; mapping; mapping = mapping->next) {
        if (!mapping->inherited)
            (void)mmap(mapping->start, mapping->bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, mapping->file, 0);
        mapping->inherited = true;
    }
    unlock_mappings();
}

static void watch_forks(void) {
    pthread_atfork(lock_mappings, unlock_mappings, make_mappings_private);
}

static uint8_t *map_aligned(int file, size_t bytes, size_t alignment) {
    uint8_t *const room = mmap(NULL, bytes + alignment, PROT_NONE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (room == MAP_FAILED) return NULL;
    const size_t before = -(uintptr_t)room % alignment;
    if (mmap(room + before, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0) ==
        MAP_FAILED) {
        munmap(room, bytes + alignment);
        return NULL;
    }
    if (before) munmap(room, before);
    munmap(room + before + bytes, alignment - before);
    return room + before;
}

qc_status qc_memory_map(qc_mapping *mapping, int file, size_t bytes, size_t alignment) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    lock_mappings();
    *mapping = (qc_mapping){map_aligned(file, bytes, alignment), bytes, file, false, mappings};
    if (mapping->start) mappings = mapping;
    unlock_mappings();
    if (mapping->start) return QC_OK;
    return qc_fail(QC_ERROR_MEMORY, "cannot map %zu bytes of shared memory", bytes);
}

void qc_memory_unmap(qc_mapping *mapping) {
    if (!mapping->start) return;
    lock_mappings();
    qc_mapping **link = &mappings;
    while (*link != mapping)
        link = &(*link)->next;
    *link = mapping->next;
    unlock_mappings();
    munmap(mapping->start, mapping->bytes);
    mapping->start = NULL;
}

bool qc_memory_bind(void *start, size_t bytes, const int *nodes, int node_count) {
    uint64_t mask[QC_MAX_NODES / 64] = {0};
    for (int i = 0; i < node_count; i++)
        mask[nodes[i] / 64] |= UINT64_C(1) << nodes[i] % 64;
    /* With a single node, use MPOL_PREFERRED. Under MPOL_BIND, a full node would start the OOM
     * killer even though other nodes have room. */
    const long policy = node_count > 1 ? MPOL_INTERLEAVE : MPOL_PREFERRED;
    return syscall(SYS_mbind, start, bytes, policy, mask, QC_MAX_NODES + 1L, 0L) == 0;
}

qc_status qc_memory_reserve(int file, size_t offset, size_t bytes) {
    for (size_t done = 0; done < bytes;) {
        const size_t step = qc_min(bytes - done, RESERVE_STEP_BYTES);
        if (!fallocate(file, 0, (off_t)(offset + done), (off_t)step)) {
            done += step;
        } else if (errno != EINTR) {
            const qc_status status = qc_fail_errno("reserve shared memory");
            return qc_fail(status, "%s (%zu bytes per rank)", qc_last_error(), bytes);
        }
    }
    return QC_OK;
}

bool qc_memory_make_huge(void *start, size_t bytes) {
    /* Linux skips partial huge pages and still reports success, so refuse them here. */
    if (((uintptr_t)start | bytes) % qc_huge_page_bytes()) return false;
    madvise(start, bytes, MADV_HUGEPAGE);
    return madvise(start, bytes, ADVISE_COLLAPSE) == 0;
}

void qc_memory_prefault(void *start, size_t bytes, bool for_writing) {
    madvise(start, bytes, for_writing ? ADVISE_POPULATE_WRITE : ADVISE_POPULATE_READ);
}
