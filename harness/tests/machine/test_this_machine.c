/* What acts on the running system, and what is read from /proc and /sys. */
#include <ftw.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/words.h"
#include "machine/counters.h"
#include "machine/describe.h"
#include "platform/cpu.h"

#include "described.h"

static machine *host;
static char *root;

static void pinning_moves_the_thread_and_is_undone(void **state) {
    (void)state;
    qc_cpu_set before, after;
    assert_true(qc_allowed_cpus(&before));
    for (int i = 0; i < host->cpu_count; i++) {
        assert_true(machine_pin(host, host->cpus[i].number));
        assert_int_equal(machine_current_cpu(host), host->cpus[i].number);
    }
    assert_false(machine_pin(host, QC_MAX_CPUS));
    machine_unpin(host);
    assert_true(qc_allowed_cpus(&after));
    assert_memory_equal(&before, &after, sizeof before);
}

static void buffers_are_zero_and_where_they_were_put(void **state) {
    (void)state;
    placement plan;
    node_set wanted, found;
    problem why;
    assert_true(placement_plan(host, "numa", 1, 1, false, &plan, &why));
    assert_true(placement_nodes(host, &plan, 0, MEMORY_LOCAL, &wanted, &why));
    placement_free(&plan);
    const size_t sizes[] = {0, 1, 4097, 5 << 20};
    for (size_t i = 0; i < 2 * COUNT_OF(sizes); i++) {
        node_buffer buffer;
        const bool huge = i % 2;
        assert_true(node_buffer_allocate(&buffer, sizes[i / 2], &wanted, huge, &why));
        for (size_t k = 0; k < buffer.bytes; k += 509)
            assert_int_equal(((char *)buffer.start)[k], 0);
        found.count = 0;
        add_nodes_of_memory(buffer.start, buffer.bytes, &found);
        if (buffer.bound && buffer.bytes) {
            assert_int_equal(found.count, 1);
            assert_int_equal(found.nodes[0], wanted.nodes[0]);
        }
        assert_true(huge_page_share(buffer.start) <= huge);
        node_buffer_free(&buffer);
    }
}

static void a_refused_binding_is_no_failure(void **state) {
    (void)state;
    const node_set absent = {.count = 1, .nodes = {MACHINE_MAX_NODES - 1}};
    node_buffer buffer;
    problem why;
    assert_true(node_buffer_allocate(&buffer, 100, &absent, false, &why));
    assert_false(buffer.bound);
    node_buffer_free(&buffer);
    assert_false(node_buffer_allocate(&buffer, SIZE_MAX, &absent, false, &why));
    assert_non_null(strstr(why.text, "cannot allocate"));
}

static void put(const char *name, const char *text) {
    char *path = text_printf("%s/%s", root, name);
    for (char *slash = path + strlen(root) + 1; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
    free(path);
}

static void the_tightest_quota_counts(void **state) {
    (void)state;
    put("proc/self/cgroup", "0::/pod/box\n");
    put("sys/fs/cgroup/pod/box/cpu.max", "max 100000\n");
    assert_true(conditions_read(host, root).quota_cpus > 1e9);
    put("sys/fs/cgroup/pod/cpu.max", "250000 100000\n");
    put("sys/fs/cgroup/cpu.max", "800000 100000\n");
    assert_true(conditions_read(host, root).quota_cpus == 2.5);

    put("proc/self/cgroup", "3:cpuset:/other\n2:cpuacct,cpu:/job\n");
    put("sys/fs/cgroup/cpu/job/cpu.cfs_period_us", "100000\n");
    put("sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "-1\n");
    conditions now = conditions_read(host, root);
    assert_null(quota_warning(host, &now));
    put("sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "50000\n");
    now = conditions_read(host, root);
    char *warning = quota_warning(host, &now);
    assert_non_null(strstr(warning, "0.5 CPUs"));
    free(warning);
}

static void modes_and_governor_are_read(void **state) {
    (void)state;
    char *path =
        text_printf("sys/devices/system/cpu/cpu%d/cpufreq/scaling_governor", host->cpus[0].number);
    put(path, "powersave\n");
    free(path);
    put("sys/kernel/mm/transparent_hugepage/enabled", "always [madvise] never\n");
    put("proc/loadavg", "3.50 1.00 1.00 1/100 1\n");
    put("sys/class/dmi/id/sys_vendor", "Amazon EC2\n");
    put("sys/class/dmi/id/product_name", "c7g.metal\n");
    const conditions now = conditions_read(host, root);
    assert_string_equal(now.governor, "powersave");
    assert_string_equal(now.huge_page_mode, "madvise");
    assert_true(now.load_average[0] == 3.5 && now.load_average[2] == 1);
    assert_false(now.virtual_machine);
    put("sys/class/dmi/id/product_name", "c7g.large\n");
    assert_true(conditions_read(host, root).virtual_machine);
}

/* CPU n has been busy for `busy[n]` of 100 ticks. */
static cpu_load load_of(const machine *on, const int *busy, int cpus) {
    cpu_ticks *ticks[2];
    for (int after = 0; after < 2; after++) {
        AUTO_FREE char *text = text_printf("cpu  %d 0 0 0 0 0 0 0 0 0\n", 99999 * after);
        for (int n = 0; n < cpus; n++)
            text_append(&text, "cpu%d %d 7 7 %d 7 0 0 0 0 0\n", n, 5000 + after * busy[n],
                        10 + after * (100 - busy[n]));
        put("proc/stat", text);
        ticks[after] = cpu_ticks_read(on, root);
    }
    const cpu_load load = load_between(on, ticks[0], ticks[1]);
    free(ticks[0]);
    free(ticks[1]);
    return load;
}

static void expect_warning(model which, const int *busy, int cpus, const char *words) {
    machine *on = open_model(which);
    const cpu_load load = load_of(on, busy, cpus);
    AUTO_FREE char *warning = load_warning(on, &load);
    machine_close(on);
    assert_int_equal(warning != NULL, words != NULL);
    if (warning && words) assert_non_null(strstr(warning, words));
}

static void only_present_work_on_the_allowed_cpus_is_load(void **state) {
    (void)state;
    int busy[384] = {[0] = 100, [2] = 100, [3] = 100, [16] = 100, [31] = 100};
    expect_warning(SPARSE, busy, 32, NULL);
    expect_warning(EPYC, busy, 384, "5.0 of the 384 allowed CPUs, mostly on CPU 0,2-3,16,31");
    expect_warning(EPYC, busy, 0, NULL);
    busy[4] = busy[5] = 90;
    expect_warning(SPARSE, busy, 32, "1.8 of the 8 allowed CPUs, mostly on CPU 4-5");

    for (size_t n = 0; n < COUNT_OF(busy); n++)
        busy[n] = 1;
    expect_warning(EPYC, busy, 384, NULL);
    for (size_t n = 0; n < COUNT_OF(busy); n++)
        busy[n] = 25;
    expect_warning(EPYC, busy, 384, "96.0 of the 384 allowed CPUs");
}

static int set_up(void **state) {
    (void)state;
    unsetenv("HWLOC_SYNTHETIC");
    unsetenv("HWLOC_XMLFILE");
    problem why;
    host = machine_open(&why);
    root = text_printf("%s/qcoll-root-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    return !host || !mkdtemp(root);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static int tear_down(void **state) {
    (void)state;
    machine_close(host);
    const int status = nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    free(root);
    return status;
}

/* A software event whose count is known: one fault for each new page that is touched. */
static void counters_count_only_between_start_and_stop(void **state) {
    (void)state;
    enum { PAGES = 32 };
    const size_t page = (size_t)sysconf(_SC_PAGESIZE), bytes = 21 * page * PAGES;
    char *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(pages != MAP_FAILED);
    madvise(pages, bytes, MADV_NOHUGEPAGE);
    const thread_counters counters = counters_open();
    for (int i = 0; i < 21 * PAGES; i++) {
        if (i == 10 * PAGES) counters_start();
        if (i == 11 * PAGES) counters_stop();
        ((volatile char *)pages)[(size_t)i * page] = 1;
    }
    perf_counts total = {0};
    counters_close(&counters, &total);
    munmap(pages, bytes);
    if (total.errors[PERF_PAGE_FAULTS]) skip();
    /* A sanitizer's shadow memory adds faults of its own. */
    const int faults = (int)total.counts[PERF_PAGE_FAULTS];
    assert_true(faults >= PAGES && faults < 10 * PAGES);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counters_count_only_between_start_and_stop),
        cmocka_unit_test(pinning_moves_the_thread_and_is_undone),
        cmocka_unit_test(buffers_are_zero_and_where_they_were_put),
        cmocka_unit_test(a_refused_binding_is_no_failure),
        cmocka_unit_test(the_tightest_quota_counts),
        cmocka_unit_test(only_present_work_on_the_allowed_cpus_is_load),
        cmocka_unit_test(modes_and_governor_are_read),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
