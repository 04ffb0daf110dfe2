/* Putting pages on nodes, and finding out where they are. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/units.h"
#include "machine/machine.h"
#include "platform/memory.h"
#include "platform/random.h"
#include "platform/sizes.h"

enum { SAMPLED_PAGES = 512 };

static size_t page_bytes(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

static bool cannot_allocate(size_t bytes, int error, problem *why) {
    return fail(why, "cannot allocate %s: %s", show_bytes((double)bytes).text, strerror(error));
}

bool node_buffer_allocate(node_buffer *buffer, size_t bytes, const node_set *nodes, bool huge_pages,
                          problem *why) {
    *buffer = (node_buffer){0};
    if (bytes > SIZE_MAX / 2) return cannot_allocate(bytes, ENOMEM, why);
    const size_t page = page_bytes(), unit = huge_pages ? qc_huge_page_bytes() : page;
    const size_t length = qc_round_up(qc_max(bytes, 1), unit);

    /* /proc reports by mapping, so guard pages keep the kernel from merging two buffers into one.
     */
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
    buffer->bound =
        !nodes || !nodes->count || qc_memory_bind(start, length, nodes->nodes, nodes->count);
    for (size_t offset = 0; offset < length; offset += page)
        ((volatile char *)start)[offset] = 0;
    return true;
}

void node_buffer_free(node_buffer *buffer) {
    if (buffer->reserved) munmap(buffer->reserved, buffer->reserved_bytes);
    *buffer = (node_buffer){0};
}

/* Reads /proc/self/maps or smaps through the line that opens the mapping around `address`. */
static bool seek_mapping(FILE *maps, const void *address, uintptr_t *first) {
    char *line = NULL, *end;
    size_t size = 0;
    bool found = false;
    while (!found && getline(&line, &size, maps) > 0) {
        *first = strtoumax(line, &end, 16);
        found = *end == '-' && *first <= (uintptr_t)address &&
                (uintptr_t)address < strtoumax(end + 1, NULL, 16);
    }
    free(line);
    return found;
}

static bool add_sampled_pages(const char *start, size_t bytes, node_set *seen) {
    const size_t page = page_bytes(), skew = (uintptr_t)start % page;
    const size_t pages = qc_divide_up(skew + bytes, page), count = qc_min(pages, SAMPLED_PAGES);
    void *addresses[SAMPLED_PAGES];
    int nodes[SAMPLED_PAGES];
    uint64_t seed = 0;
    for (size_t i = 0; i < count; i++) {
        /* An even stride could keep step with interleaving, and see only one node. */
        const size_t index = i * pages / count + qc_random_below(&seed, pages / count);
        addresses[i] = (void *)(start - skew + index * page);
    }
    if (syscall(SYS_move_pages, 0, count, addresses, NULL, nodes, 0)) return false;
    for (size_t i = 0; i < count; i++)
        node_set_add(seen, nodes[i]);
    return true;
}

/* Coarser and slower, but open to containers that deny move_pages. */
static void add_whole_mapping(const void *address, node_set *seen) {
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps) return;
    uintptr_t first;
    const bool found = seek_mapping(maps, address, &first);
    fclose(maps);
    if (!found || !(maps = fopen("/proc/self/numa_maps", "re"))) return;
    char *line = NULL, *end;
    size_t size = 0;
    while (getline(&line, &size, maps) > 0) {
        if (strtoumax(line, NULL, 16) != first) continue;
        for (char *field = strstr(line, " N"); field; field = strstr(end, " N")) {
            const long node = strtol(field + 2, &end, 10);
            if (*end == '=') node_set_add(seen, (int)node);
        }
        break;
    }
    free(line);
    fclose(maps);
}

void add_nodes_of_memory(const void *start, size_t bytes, node_set *nodes) {
    if (bytes && !add_sampled_pages(start, bytes, nodes)) add_whole_mapping(start, nodes);
}

double huge_page_share(const void *start) {
    FILE *smaps = fopen("/proc/self/smaps", "re");
    if (!smaps) return 0;
    double resident_kib = 0, huge_kib = 0;
    uintptr_t first;
    char line[256];
    const bool found = seek_mapping(smaps, start, &first);
    while (found && fgets(line, sizeof line, smaps) && !strstr(line, "VmFlags:")) {
        const char *colon = strchr(line, ':');
        const double kib = colon ? strtod(colon + 1, NULL) : 0;
        const bool hugetlb = strstr(line, "_Hugetlb:"); /* which Rss leaves out */
        if (hugetlb || strstr(line, "Rss:")) resident_kib += kib;
        if (hugetlb || strstr(line, "AnonHugePages:") || strstr(line, "PmdMapped:"))
            huge_kib += kib;
    }
    fclose(smaps);
    return resident_kib > 0 ? huge_kib / resident_kib : 0;
}
