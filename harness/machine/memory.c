/* Places pages on NUMA nodes, and finds out where they are, through libnuma. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <numa.h>
#include <numaif.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/units.h"
#include "machine/machine.h"
#include "platform/memory.h"
#include "platform/random.h"
#include "platform/sizes.h"

enum { SAMPLED_PAGES = 512 };

/* These two empty functions override the ones through which libnuma prints errors. Some releases of
 * libnuma print while they load, if the NUMA system calls are denied. No error is lost, since this
 * file checks the result of each call. */
// NOLINTBEGIN(readability-*): the declarations are libnuma's.
__attribute__((visibility("default"))) void numa_error(char *where) {
    (void)where;
}

__attribute__((visibility("default"))) void numa_warn(int number, char *format, ...) {
    (void)number, (void)format;
}
// NOLINTEND(readability-*)

static size_t page_bytes(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

static bool cannot_allocate(size_t bytes, int error, problem *why) {
    return fail(why, "cannot allocate %s: %s", show_bytes((double)bytes).text, strerror(error));
}

/* Asks Linux to put the pages on `nodes`, interleaved if there are several. For a single node the
 * mode is MPOL_PREFERRED, since with MPOL_BIND a full node would start the OOM killer. */
static bool bind_pages(void *start, size_t bytes, const node_set *nodes) {
    unsigned long words[MACHINE_MAX_NODES / LONG_WIDTH] = {0};
    struct bitmask mask = {MACHINE_MAX_NODES, words};
    for (int i = 0; i < nodes->count; i++)
        numa_bitmask_setbit(&mask, (unsigned)nodes->nodes[i]);
    const int mode = nodes->count > 1 ? MPOL_INTERLEAVE : MPOL_PREFERRED;
    return !mbind(start, bytes, mode, mask.maskp, mask.size + 1, 0);
}

bool node_buffer_allocate(node_buffer *buffer, size_t bytes, const node_set *nodes, bool huge_pages,
                          problem *why) {
    *buffer = (node_buffer){0};
    if (bytes > SIZE_MAX / 2) return cannot_allocate(bytes, ENOMEM, why);
    const size_t page = page_bytes(), unit = huge_pages ? qc_huge_page_bytes() : page;
    const size_t length = qc_round_up(qc_max(bytes, 1), unit);

    /* Guard pages keep Linux from merging two buffers, which /proc would then report as one. */
    const size_t reserved = length + unit + page;
    char *base = mmap(NULL, reserved, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (base == MAP_FAILED) return cannot_allocate(bytes, errno, why);
    char *start = base + unit - (uintptr_t)base % unit;
    *buffer = (node_buffer){start, bytes, .reserved = base, .reserved_bytes = reserved};
    if (mprotect(start, length, PROT_READ | PROT_WRITE)) {
        const int error = errno;
        node_buffer_free(buffer);
        return cannot_allocate(bytes, error, why);
    }
    madvise(start, length, huge_pages ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    buffer->bound = !nodes || !nodes->count || bind_pages(start, length, nodes);
    for (size_t offset = 0; offset < length; offset += page)
        ((volatile char *)start)[offset] = 0;
    return true;
}

void node_buffer_free(node_buffer *buffer) {
    if (buffer->reserved) munmap(buffer->reserved, buffer->reserved_bytes);
    *buffer = (node_buffer){0};
}

/* Calls get_mempolicy() once for each sampled page. One call to move_pages() could locate all the
 * pages, but Docker denies that call even to containers that may bind memory. */
void add_nodes_of_memory(const void *start, size_t bytes, node_set *nodes) {
    const size_t page = page_bytes(), skew = (uintptr_t)start % page;
    const size_t pages = qc_divide_up(skew + bytes, page), count = qc_min(pages, SAMPLED_PAGES);
    uint64_t seed = 0;
    for (size_t i = 0; bytes && i < count; i++) {
        /* Pick pages at random. With interleaved memory, a fixed stride could hit one node only. */
        const size_t index = i * pages / count + qc_random_below(&seed, pages / count);
        int node;
        if (get_mempolicy(&node, NULL, 0, (char *)start - skew + index * page,
                          MPOL_F_NODE | MPOL_F_ADDR))
            return;
        node_set_add(nodes, node);
    }
}

double huge_page_share(const void *start) {
    FILE *smaps = fopen("/proc/self/smaps", "re");
    if (!smaps) return 0;
    double resident_kib = 0, huge_kib = 0;
    bool is_inside = false; /* whether the mapping whose lines are being read holds `start` */
    AUTO_FREE char *line = NULL;
    for (size_t size = 0; getline(&line, &size, smaps) > 0;) {
        char *end;
        const uintptr_t first = strtoumax(line, &end, 16), address = (uintptr_t)start;
        if (*end == '-' && first > address) break;
        if (*end == '-') is_inside = address < strtoumax(end + 1, NULL, 16);
        if (!is_inside) continue;
        const char *colon = strchr(line, ':');
        const double kib = colon ? strtod(colon + 1, NULL) : 0;
        const bool hugetlb = strstr(line, "_Hugetlb:"); /* Rss does not include these pages */
        if (hugetlb || strstr(line, "Rss:")) resident_kib += kib;
        if (hugetlb || strstr(line, "AnonHugePages:") || strstr(line, "PmdMapped:"))
            huge_kib += kib;
    }
    fclose(smaps);
    return resident_kib > 0 ? huge_kib / resident_kib : 0;
}
