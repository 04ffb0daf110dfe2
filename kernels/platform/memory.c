#include "platform/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/mempolicy.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Newer than the C library may be. A kernel that lacks them says EINVAL. */
enum { ADVISE_POPULATE_READ = 22, ADVISE_POPULATE_WRITE = 23, ADVISE_COLLAPSE = 25 };

/* A signal undoes a whole fallocate(), so a large one might never finish. */
enum { RESERVE_STEP_BYTES = 8 << 20 };

qc_status qc_memory_create(size_t bytes, int *file) {
    struct rlimit limit; /* going past it would raise SIGXFSZ */
    if (!getrlimit(RLIMIT_FSIZE, &limit) && bytes > limit.rlim_cur)
        return qc_fail(QC_ERROR_MEMORY,
                       "the group needs %zu bytes of shared memory, more than the file size limit "
                       "(ulimit -f)",
                       bytes);

    *file = memfd_create("qcoll", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (*file < 0) return qc_fail_errno("create shared memory");
    if (ftruncate(*file, (off_t)bytes)) return qc_fail_errno("size the shared memory");
    fcntl(*file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW);
    return QC_OK;
}

qc_status qc_memory_map(int file, size_t bytes, uint8_t **start) {
    uint8_t *const room = mmap(NULL, bytes + QC_HUGE_PAGE_BYTES, PROT_NONE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (room != MAP_FAILED) {
        const size_t before = -(uintptr_t)room % QC_HUGE_PAGE_BYTES;
        if (mmap(room + before, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0) !=
            MAP_FAILED) {
            if (before) munmap(room, before);
            munmap(room + before + bytes, QC_HUGE_PAGE_BYTES - before);
            *start = room + before;
            return QC_OK;
        }
        munmap(room, bytes + QC_HUGE_PAGE_BYTES);
    }
    return qc_fail(QC_ERROR_MEMORY, "cannot map %zu bytes of shared memory", bytes);
}

bool qc_memory_bind(void *start, size_t bytes, const int *nodes, int node_count) {
    uint64_t mask[QC_MAX_NODES / 64] = {0};
    for (int i = 0; i < node_count; i++)
        mask[nodes[i] / 64] |= UINT64_C(1) << nodes[i] % 64;
    /* Under MPOL_BIND a full node would call the OOM killer, though others have room. */
    const long policy = node_count > 1 ? MPOL_INTERLEAVE : MPOL_PREFERRED;
    return syscall(SYS_mbind, start, bytes, policy, mask, QC_MAX_NODES + 1L, 0L) == 0;
}

qc_status qc_memory_reserve(int file, size_t offset, size_t bytes) {
    for (size_t done = 0; done < bytes;) {
        const size_t step = bytes - done < RESERVE_STEP_BYTES ? bytes - done : RESERVE_STEP_BYTES;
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
    madvise(start, bytes, MADV_HUGEPAGE);
    return madvise(start, bytes, ADVISE_COLLAPSE) == 0;
}

void qc_memory_prefault(void *start, size_t bytes, bool for_writing) {
    madvise(start, bytes, for_writing ? ADVISE_POPULATE_WRITE : ADVISE_POPULATE_READ);
}
