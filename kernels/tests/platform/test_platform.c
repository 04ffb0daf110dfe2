/* Machines and containers that this one is not, described in a folder of files. */
#include <ftw.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

#include "platform/cgroup.h"
#include "platform/contention.h"
#include "platform/cpu.h"
#include "platform/memory.h"

static char root[64];
static long page_bytes; /* 0 for the real size */

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names.
long __real_sysconf(int name);

long __wrap_sysconf(int name) {
    return name == _SC_PAGESIZE && page_bytes ? page_bytes : __real_sysconf(name);
}
// NOLINTEND(bugprone-reserved-identifier)

static int make_root(void **state) {
    (void)state;
    snprintf(root, sizeof root, "/tmp/qcoll-root-XXXXXX");
    return !mkdtemp(root);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static int remove_root(void **state) {
    (void)state;
    page_bytes = 0;
    return nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static void put(const char *name, const char *text) {
    char path[256];
    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static void the_tightest_memory_limit_counts_under_v2(void **state) {
    (void)state;
    assert_true(qc_available_memory_bytes(root) == SIZE_MAX);
    put("proc/meminfo", "MemTotal: 900 kB\nMemAvailable:     100 kB\n");
    put("proc/self/cgroup", "0::/pod/box\n");
    put("sys/fs/cgroup/pod/box/memory.max", "max\n");
    assert_int_equal(qc_available_memory_bytes(root), 102400);
    put("sys/fs/cgroup/pod/box/memory.max", "50000\n");
    put("sys/fs/cgroup/pod/box/memory.stat", "anon 1000\nfile 9000\nshmem 200\nanon_thp 7\n");
    assert_int_equal(qc_available_memory_bytes(root), 48800);
    put("sys/fs/cgroup/pod/memory.max", "60000\n"); /* with a sibling that uses most of it */
    put("sys/fs/cgroup/pod/memory.stat", "anon 55000\nshmem 200\n");
    assert_int_equal(qc_available_memory_bytes(root), 4800);
    put("sys/fs/cgroup/pod/memory.stat", "anon 61000\nshmem 200\n");
    assert_int_equal(qc_available_memory_bytes(root), 0);
}

static void the_tightest_memory_limit_counts_under_v1(void **state) {
    (void)state;
    put("proc/meminfo", "MemAvailable: 100 kB\n");
    put("proc/self/cgroup", "5:cpu,cpuacct:/other\n4:memory:/slurm/job\n0::/\n");
    put("sys/fs/cgroup/memory/slurm/job/memory.limit_in_bytes", "9223372036854771712\n");
    assert_int_equal(qc_available_memory_bytes(root), 102400);
    put("sys/fs/cgroup/memory/slurm/memory.limit_in_bytes", "50000\n");
    put("sys/fs/cgroup/memory/slurm/memory.stat",
        "rss 1\nshmem 2\ntotal_cache 9000\ntotal_rss 1000\ntotal_rss_huge 0\ntotal_shmem 200\n");
    assert_int_equal(qc_available_memory_bytes(root), 48800);
    put("sys/fs/cgroup/memory/memory.stat", "hierarchical_memory_limit 3000\ntotal_rss 1000\n");
    assert_int_equal(qc_available_memory_bytes(root), 2000);
}

static void a_container_that_sees_only_the_end_of_its_path_finds_its_limits(void **state) {
    (void)state;
    put("proc/self/cgroup", "4:memory:/docker/abc/inner\n3:cpu,cpuacct:/docker/abc\n");
    put("sys/fs/cgroup/memory/memory.limit_in_bytes", "9000\n");
    put("sys/fs/cgroup/memory/inner/memory.limit_in_bytes", "7000\n");
    assert_int_equal(qc_available_memory_bytes(root), 7000);
    put("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
    put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
    assert_true(isinf(qc_quota_cpus(root)));
    put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "150000\n");
    assert_true(qc_quota_cpus(root) == 1.5);

    put("proc/self/cgroup", "0::/../../sibling\n"); /* as from outside a cgroup namespace */
    put("sys/fs/cgroup/cpu.max", "25000 50000\n");
    assert_true(qc_quota_cpus(root) == 0.5);
}

/* Four caches of eight cores, whose second threads are CPUs 32 to 63. */
static void describe_an_epyc(void) {
    put("sys/devices/system/cpu/possible", "0-127\n");
    for (int cpu = 0; cpu < 64; cpu++) {
        char name[96], text[32];
        const int first = cpu % 32 / 8 * 8;
        for (int index = 0; index < 4; index++) {
            snprintf(name, sizeof name, "sys/devices/system/cpu/cpu%d/cache/index%d/level", cpu,
                     index);
            put(name, (const char *[]){"1\n", "1\n", "2\n", "3\n"}[index]);
        }
        snprintf(name, sizeof name, "sys/devices/system/cpu/cpu%d/cache/index3/shared_cpu_list",
                 cpu);
        snprintf(text, sizeof text, "%d-%d,%d-%d\n", first, first + 7, first + 32, first + 39);
        put(name, text);
    }
}

static void threads_have_the_l3_caches_that_they_run_on(void **state) {
    (void)state;
    static qc_l3_map map;
    const qc_cpu_set all = {{UINT64_MAX}}, one_cache = {{0xFF000000FF}}, two = {{0x101}};
    qc_l3_map_read(root, &map);
    assert_int_equal(qc_l3_count(&map, &all, 64), 1);
    describe_an_epyc();
    qc_l3_map_read(root, &map);
    assert_int_equal(qc_l3_count(&map, &one_cache, 16), 1);
    assert_int_equal(qc_l3_count(&map, &two, 2), 2);
    assert_int_equal(qc_l3_count(&map, &all, 3), 3);
    assert_int_equal(qc_l3_count(&map, &all, 500), 4);
    assert_int_equal(qc_l3_count(&map, &(qc_cpu_set){{1}}, 40), 3); /* the others are unknown */
}

static void a_huge_page_grows_with_the_base_page(void **state) {
    (void)state;
    page_bytes = 4 << 10;
    assert_int_equal(qc_huge_page_bytes(), 2 << 20);
    page_bytes = 16 << 10;
    assert_int_equal(qc_huge_page_bytes(), 32 << 20);
    page_bytes = 64 << 10;
    assert_int_equal(qc_huge_page_bytes(), 512 << 20);

    void *two_mib = aligned_alloc(2 << 20, 2 << 20);
    memset(two_mib, 1, 2 << 20);
    assert_false(qc_memory_make_huge(two_mib, 2 << 20));
    free(two_mib);
}

/* Says what a thread is after it has run and queued for so many milliseconds more. */
static bool is_contended_after(qc_contention *seen, qc_thread_times *times, int ran, int queued) {
    times->running_ns += ran * INT64_C(1000000);
    times->queued_ns += queued * INT64_C(1000000);
    qc_contention_update(seen, *times);
    return seen->is_contended;
}

static void contention_is_lasting_queueing(void **state) {
    (void)state;
    qc_contention seen = {0};
    qc_thread_times times = {0};
    assert_false(is_contended_after(&seen, &times, 0, 0));     /* the kernel does not say */
    assert_false(is_contended_after(&seen, &times, 500, 900)); /* while the program started */
    assert_false(is_contended_after(&seen, &times, 4, 8));     /* beside a peer, for a moment */
    assert_false(is_contended_after(&seen, &times, 30, 0));
    assert_true(is_contended_after(&seen, &times, 20, 20)); /* beside one busy program */
    assert_true(is_contended_after(&seen, &times, 10, 0));
    assert_false(is_contended_after(&seen, &times, 40, 1));
    assert_true(is_contended_after(&seen, &times, 10, 40));
    assert_false(is_contended_after(&seen, &(qc_thread_times){0}, 1, 0)); /* in a forked child */
}

int main(void) {
#define TEST(name) cmocka_unit_test_setup_teardown(name, make_root, remove_root)
    const struct CMUnitTest tests[] = {
        TEST(the_tightest_memory_limit_counts_under_v2),
        TEST(the_tightest_memory_limit_counts_under_v1),
        TEST(a_container_that_sees_only_the_end_of_its_path_finds_its_limits),
        TEST(threads_have_the_l3_caches_that_they_run_on),
        TEST(a_huge_page_grows_with_the_base_page),
        cmocka_unit_test(contention_is_lasting_queueing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
