#include "platform/cgroup.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "platform/sysfs.h"

/* Returns the limit that one cgroup's folder sets, or infinity if it sets none. */
typedef double limit_fn(const char *folder, bool is_v2);

static double smaller(double a, double b) {
    return a < b ? a : b;
}

static bool lists(char *controllers, const char *controller) {
    while (controllers)
        if (!strcmp(strsep(&controllers, ","), controller)) return true;
    return false;
}

static double tightest_on_path(const char *mount, const char *path, bool is_v2, limit_fn *limit) {
    /* A container without a cgroup namespace sees its full cgroup path, but only the end of that
     * path is mounted. Drop leading folders until the path exists. */
    char folder[2 * PATH_MAX];
    for (;; path = strchrnul(path + 1, '/')) {
        snprintf(folder, sizeof folder, "%s%s", mount, path);
        if (!*path || (!strstr(path, "/..") && access(folder, F_OK) == 0)) break;
    }
    double tightest = limit(folder, is_v2);
    for (char *slash; (slash = strrchr(folder + strlen(mount), '/'));) {
        *slash = '\0';
        tightest = smaller(tightest, limit(folder, is_v2));
    }
    return tightest;
}

/* Returns the tightest limit of this process's cgroups. Each line of /proc/self/cgroup reads
 * "ID:CONTROLLERS:PATH", with no controllers under cgroup v2. */
static double tightest_limit(const char *root, const char *controller, limit_fn *limit) {
    char line[PATH_MAX], mount[PATH_MAX];
    snprintf(line, sizeof line, "%s/proc/self/cgroup", root);
    FILE *list = fopen(line, "re");
    if (!list) return INFINITY;
    double tightest = INFINITY;
    while (fgets(line, sizeof line, list)) {
        char *rest = line;
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":"), *path = strsep(&rest, "\n");
        if (!path) continue;
        const bool is_v2 = !*controllers;
        if (!is_v2 && !lists(controllers, controller)) continue;
        snprintf(mount, sizeof mount, "%s/sys/fs/cgroup/%s", root, is_v2 ? "." : controller);
        tightest = smaller(tightest, tightest_on_path(mount, path, is_v2, limit));
    }
    fclose(list);
    return tightest;
}

/* Returns the bytes left under a cgroup's memory limit. The page cache counts as free, since Linux
 * reclaims it on demand. */
static double memory_left(const char *folder, bool is_v2) {
    uint64_t limit = UINT64_MAX, inherited = UINT64_MAX, anonymous = 0, shared = 0;
    qc_read_number(&limit, "", "%s/memory.%s", folder, is_v2 ? "max" : "limit_in_bytes");
    /* Also read the limit inherited from ancestor cgroups, which a container may be unable to see.
     * Only cgroup v1 reports that limit. */
    if (!is_v2) qc_read_number(&inherited, "hierarchical_memory_limit ", "%s/memory.stat", folder);
    if (inherited < limit) limit = inherited;
    if (limit == UINT64_MAX) return INFINITY;
    qc_read_number(&anonymous, is_v2 ? "anon " : "total_rss ", "%s/memory.stat", folder);
    qc_read_number(&shared, is_v2 ? "shmem " : "total_shmem ", "%s/memory.stat", folder);
    return limit > anonymous + shared ? (double)(limit - anonymous - shared) : 0;
}

size_t qc_available_memory_bytes(const char *root) {
    double bytes = tightest_limit(root, "memory", memory_left);
    uint64_t kib;
    if (qc_read_number(&kib, "MemAvailable:", "%s/proc/meminfo", root))
        bytes = smaller(bytes, 1024 * (double)kib);
    return bytes < 0x1p62 ? (size_t)bytes : SIZE_MAX;
}

/* Returns a cgroup's quota in CPUs, or infinity if it has none. With no quota, cpu.max (v2) reads
 * "max PERIOD", and cpu.cfs_quota_us (v1) reads -1. */
static double quota(const char *folder, bool is_v2) {
    uint64_t quota_us = 0, period_us = 0;
    if (!qc_read_number(&quota_us, "", "%s/cpu.%s", folder, is_v2 ? "max" : "cfs_quota_us"))
        return INFINITY;
    char before_period[32] = "";
    if (is_v2) snprintf(before_period, sizeof before_period, "%llu ", (unsigned long long)quota_us);
    qc_read_number(&period_us, before_period, "%s/cpu.%s", folder, is_v2 ? "max" : "cfs_period_us");
    return (int64_t)quota_us > 0 && period_us ? (double)quota_us / (double)period_us : INFINITY;
}

double qc_quota_cpus(const char *root) {
    return tightest_limit(root, "cpu", quota);
}
