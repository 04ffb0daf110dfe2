#include "platform/sysfs.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Returns what follows the key, inside `line`. */
static char *find_line(const char *path, const char *key, char *line, int size) {
    FILE *file = fopen(path, "re");
    if (!file) return NULL;
    char *rest = NULL;
    while (!rest && fgets(line, size, file))
        if (!strncmp(line, key, strlen(key))) rest = line + strlen(key);
    fclose(file);
    if (rest) rest[strcspn(rest, "\n")] = '\0';
    return rest;
}

bool qc_read_number(const char *path, const char *key, uint64_t *value) {
    char line[256], *end;
    const char *text = find_line(path, key, line, sizeof line);
    if (!text) return false;
    *value = strtoull(text, &end, 0);
    return end != text;
}

static bool read_cgroup(const char *group, const char *file, const char *key, uint64_t *value) {
    char path[PATH_MAX + 64];
    snprintf(path, sizeof path, "/sys/fs/cgroup%s/%s", group, file);
    return qc_read_number(path, key, value);
}

size_t qc_available_memory_bytes(void) {
    uint64_t kib, available = SIZE_MAX;
    if (qc_read_number("/proc/meminfo", "MemAvailable:", &kib)) available = kib << 10;

    char line[PATH_MAX];
    char *group = find_line("/proc/self/cgroup", "0::", line, sizeof line);
    while (group) {
        uint64_t limit, anonymous, shared;
        /* The page cache counts against the limit too, but gives way. */
        if (read_cgroup(group, "memory.max", "", &limit) &&
            read_cgroup(group, "memory.stat", "anon ", &anonymous) &&
            read_cgroup(group, "memory.stat", "shmem ", &shared)) {
            const uint64_t used = anonymous + shared, left = limit > used ? limit - used : 0;
            if (left < available) available = left;
        }
        char *slash = strrchr(group, '/');
        if (!slash) break;
        *slash = '\0';
    }
    return available;
}
