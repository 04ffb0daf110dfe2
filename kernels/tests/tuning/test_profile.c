#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "platform/cpu.h"
#include "platform/random.h"
#include "tuning/convert.h"
#include "tuning/profile.h"

#define JOB "job op=all-reduce ranks=4 workers=8 format=int8/pt in=codes place=numa\n"
#define RANGE "elements=1K..4096 chunk=2K active-workers=3 algorithm=two-shot store=stream\n"

/* Format version 1, as the first release wrote it. It must open for ever. */
static const char version_1[] =
    JOB "  " RANGE
        "  elements=8192..65536 chunk=auto active-workers=auto algorithm=auto store=auto # 1 us\n"
        "\njob op=reduce-scatter ranks=2 workers=1 format=bf16 in=bf16 place=(2,2):(1,2)\n"
        "  elements=0..9 chunk=512 active-workers=1 algorithm=auto store=cached\n\nend\n";

static const qc_job job = {QC_ALL_REDUCE, 4, 8, QC_INT8_PT, QC_INT8};

static char text[1 << 20];
static qc_profile *profile;
static qc_warnings warnings;

static void compose(const char *version, const char *cpu, const char *body) {
    snprintf(text, sizeof text, "qcoll-profile 1\nversion %s\ncpu %s\nisa scalar\n%s", version, cpu,
             body);
}

static qc_status load_for(const char *placement, size_t bytes, qc_isa isa) {
    const int file = memfd_create("profile", 0);
    assert_int_equal(write(file, text, bytes), bytes);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    free(profile);
    warnings = (qc_warnings){0};
    const qc_status status = qc_profile_load(path, isa, placement, &profile, &warnings);
    close(file);
    return status;
}

static qc_status load_bytes(size_t bytes, qc_isa isa) {
    return load_for("numa", bytes, isa);
}

static qc_status load(const char *body) {
    compose(qc_version(), qc_cpu_info()->name, body);
    return load_bytes(strlen(text), QC_ISA_SCALAR);
}

static void finds_by_size_range(void **state) {
    (void)state;
    assert_int_equal(load(version_1), QC_OK);
    assert_string_equal(warnings.text, "");
    const qc_tuning *found = qc_profile_find(profile, &job, 1024);
    assert_non_null(found);
    assert_int_equal(found->chunk_elements, 2048);
    assert_int_equal(found->active_workers, 3);
    assert_int_equal(found->algorithm, QC_ALGORITHM_TWO_SHOT);
    assert_int_equal(found->store, QC_STORE_STREAM);
    assert_ptr_equal(qc_profile_find(profile, &job, 4096), found);
    assert_int_equal(qc_profile_find(profile, &job, 65536)->chunk_elements, 0);
    const size_t uncovered[] = {1023, 4097, 8191, 65537};
    for (size_t i = 0; i < 4; i++)
        assert_null(qc_profile_find(profile, &job, uncovered[i]));
    const qc_job other = {QC_REDUCE_SCATTER, 2, 1, QC_PLAIN_BF16, QC_BF16};
    assert_null(qc_profile_find(profile, &other, 0));
    assert_int_equal(load_for("(2,2):(1,2)", strlen(text), QC_ISA_SCALAR), QC_OK);
    assert_int_equal(qc_profile_find(profile, &other, 0)->store, QC_STORE_CACHED);
}

static void every_part_of_the_key_counts(void **state) {
    (void)state;
    assert_int_equal(load(version_1), QC_OK);
    qc_job others[] = {job, job, job, job, job};
    others[0].op = QC_REDUCE_SCATTER;
    others[1].ranks = 2;
    others[2].workers = 7;
    others[3].sent = QC_E4M3_PT;
    others[4].input_type = QC_BF16;
    for (size_t i = 0; i < 5; i++)
        assert_null(qc_profile_find(profile, &others[i], 2048));
}

#define KERNEL "kernel op=quantize ranks=1 workers=1 in=bf16 out=int8/pt\n"

static const char kernel_entries[] =
    KERNEL "elements=1K..4K prefetch=2K block=512 store=stream\n"
           "elements=8K..9K prefetch=off block=auto store=auto\n" JOB RANGE "end\n";

static const qc_kernel_job kernel = {QC_KERNEL_QUANTIZE, 1, 1, QC_PLAIN_BF16, QC_INT8_PT};

static void holds_kernels_beside_collectives(void **state) {
    (void)state;
    assert_int_equal(load(kernel_entries), QC_OK);
    assert_int_equal(qc_profile_find(profile, &job, 1024)->chunk_elements, 2048);
    assert_int_equal(load_for("another place", strlen(text), QC_ISA_SCALAR), QC_OK);
    const qc_tuning *found = qc_profile_find_kernel(profile, &kernel, 1024);
    assert_int_equal(found->blocking.prefetch_bytes, 2048);
    assert_int_equal(found->blocking.block_elements, 512);
    assert_int_equal(found->store, QC_STORE_STREAM);
    assert_null(qc_profile_find_kernel(profile, &kernel, 4097));
    qc_kernel_job other = kernel;
    other.output = QC_E4M3_MX;
    assert_null(qc_profile_find_kernel(profile, &other, 1024));

    assert_int_equal(load(KERNEL "elements=1..2 prefetch=1000 block=auto store=auto\nend\n"),
                     QC_ERROR_PROFILE);
    assert_non_null(strstr(qc_last_error(), "line 6: prefetch must be a power of two"));
    assert_int_equal(load(KERNEL RANGE "end\n"), QC_ERROR_PROFILE);
    assert_int_equal(load(KERNEL KERNEL "end\n"), QC_ERROR_PROFILE);
}

/* The profile is read once in a process, so each try gets its own. */
static unsigned convert_hints_under(const char *body, size_t elements) {
    const int file = memfd_create("profile", 0);
    dprintf(file, "qcoll-profile 2\nversion %s\ncpu %s\nisa %s\n%s", qc_version(),
            qc_cpu_info()->name, qc_isa_names[qc_kernels_for(QC_ISA_AUTO)->isa], body);
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    unsigned hints;
    if (!fork()) {
        snprintf(text, sizeof text, "/proc/self/fd/%d", file);
        setenv("QCOLL_PROFILE", text, 1);
        hints = qc_convert_hints(&kernel, elements, QC_BF16);
        _exit(write(ends[1], &hints, sizeof hints) < 0);
    }
    close(ends[1]);
    assert_int_equal(read(ends[0], &hints, sizeof hints), sizeof hints);
    wait(NULL);
    close(ends[0]);
    close(file);
    return hints;
}

static void quantize_follows_the_environment(void **state) {
    (void)state;
    const unsigned tuned = convert_hints_under(kernel_entries, 1024);
    assert_int_equal(qc_hinted_prefetch(tuned, 1), 2048);
    assert_int_equal(qc_hinted_block(tuned, 1), 512);
    assert_true(tuned & QC_HINT_STREAM);
    assert_int_equal(qc_hinted_prefetch(convert_hints_under(kernel_entries, 8192), 1), 0);
    assert_int_equal(convert_hints_under(kernel_entries, 5000), 0);
    assert_int_equal(
        convert_hints_under(KERNEL "elements=1K..4K prefetch=2K block=512 store=stream\n", 1024),
        0);
}

/* Job i has a chunk of i + 1, and the jobs are listed in no order. */
static size_t compose_jobs(int count) {
    compose(qc_version(), qc_cpu_info()->name, "");
    char *end = text + strlen(text);
    for (int line = 0; line < count; line++) {
        const int i = line * 1237 % count;
        end += sprintf(end,
                       "job op=all-reduce ranks=%d workers=%d format=int8/pt in=codes place=p%d\n"
                       "elements=1..9 chunk=%d active-workers=1 algorithm=auto store=auto\n",
                       i % 3 + 1, i / 3 % 5 + 1, i / 15, i + 1);
    }
    return (size_t)(stpcpy(end, "end\n") - text);
}

static void holds_jobs_in_any_order_up_to_the_limit(void **state) {
    (void)state;
    enum { PLACE = 201 };
    assert_int_equal(load_for("P201", compose_jobs(QC_PROFILE_MAX_JOBS), QC_ISA_SCALAR), QC_OK);
    for (int i = 15 * PLACE; i < 15 * (PLACE + 1); i++) {
        const qc_job listed = {QC_ALL_REDUCE, i % 3 + 1, i / 3 % 5 + 1, QC_INT8_PT, QC_INT8};
        const qc_tuning *found = qc_profile_find(profile, &listed, 5);
        assert_non_null(found);
        assert_int_equal(found->chunk_elements, i + 1);
    }
    assert_int_equal(load_bytes(compose_jobs(QC_PROFILE_MAX_JOBS + 1), QC_ISA_SCALAR),
                     QC_ERROR_PROFILE);
    assert_non_null(strstr(qc_last_error(), "limit of 4096 jobs"));
}

static void takes_what_editors_do(void **state) {
    (void)state;
    snprintf(
        text, sizeof text,
        "\xEF\xBB\xBF# mine\r\nQCOLL-PROFILE  1\r\n\r\nversion %s \r\nCPU %s\r\nisa\tScalar\r\n"
        "JOB place=NUMA OP = All-Reduce ranks=4 workers=8 format=INT8/pt in=codes\r\n\t" RANGE
        "End",
        qc_version(), qc_cpu_info()->name);
    assert_int_equal(load_bytes(strlen(text), QC_ISA_SCALAR), QC_OK);
    assert_non_null(qc_profile_find(profile, &job, 2048));
}

static void assert_unused(qc_isa isa, const char *reason) {
    assert_int_equal(load_bytes(strlen(text), isa), QC_OK);
    assert_null(profile);
    assert_non_null(strstr(warnings.text, reason));
}

static void foreign_ones_are_said_and_not_used(void **state) {
    (void)state;
    compose(qc_version(), "Abacus 9", version_1);
    assert_unused(QC_ISA_SCALAR, "another CPU (Abacus 9");
    compose("0.10.0", qc_cpu_info()->name, version_1);
    assert_unused(QC_ISA_SCALAR, "another qcoll version");
    compose(qc_version(), qc_cpu_info()->name, version_1);
    assert_unused(QC_ISA_NEON, "another instruction set");
    snprintf(text, sizeof text, "qcoll-profile 99\nanything at all");
    assert_unused(QC_ISA_SCALAR, "format version is 99");
}

static void one_from_an_earlier_version_is_used_with_a_note(void **state) {
    (void)state;
    compose("0.1.0", qc_cpu_info()->name, version_1);
    assert_int_equal(load_bytes(strlen(text), QC_ISA_SCALAR), QC_OK);
    assert_non_null(qc_profile_find(profile, &job, 2048));
    assert_non_null(strstr(warnings.text, "qcoll 0.1.0 and is used; tuning again may gain"));
    assert_unused(QC_ISA_NEON, "another instruction set");
    assert_null(strstr(warnings.text, "may gain"));
}

static void damage_is_named_with_its_line(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {RANGE, "line 5: expected a line that starts with 'job'"},
        {JOB JOB, "line 6: this job is listed twice"},
        {JOB RANGE RANGE, "line 7: this range does not start after"},
        {JOB RANGE, "cut short"},
        {JOB "end\nmore", "line 7: more text follows"},
        {JOB "elements=9..1 chunk=1 active-workers=1 algorithm=auto store=auto", "from 9 to"},
        {JOB "elements=1..2 chunk=0 active-workers=1 algorithm=auto store=auto", "chunk must be"},
        {JOB "elements=1..2 chunk=1 active-workers=9 algorithm=auto store=auto", "from 1 to 8"},
        {JOB "elements=1..99999999999999999999G chunk=1 active-workers=1 algorithm=auto store=auto",
         "elements must be"},
        {JOB "elements=1..2 chunk=1 active-workers=1 algorithm=ring store=auto",
         "algorithm 'ring'"},
        {JOB "elements=1..2 chunk=1 active-workers=1 algorithm=auto", "'store' is missing"},
        {JOB "elements=1..2 colour=red", "unknown key 'colour'"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        assert_int_equal(load(cases[i][0]), QC_ERROR_PROFILE);
        assert_null(profile);
        if (!strstr(qc_last_error(), cases[i][1])) fail_msg("case %zu: %s", i, qc_last_error());
    }
    assert_int_equal(qc_profile_load("/nonexistent/p", QC_ISA_SCALAR, "numa", &profile, &warnings),
                     QC_ERROR_PROFILE);
    assert_non_null(strstr(qc_last_error(), "/nonexistent/p"));
}

static void every_truncation_is_an_error(void **state) {
    (void)state;
    compose(qc_version(), qc_cpu_info()->name, version_1);
    for (size_t bytes = 0; bytes < strlen(text) - 1; bytes++)
        assert_int_equal(load_bytes(bytes, QC_ISA_SCALAR), QC_ERROR_PROFILE);
}

static void mutations_give_an_error_or_a_usable_tuning(void **state) {
    (void)state;
    uint64_t random = 1;
    for (int trial = 0; trial < 2000; trial++) {
        compose(qc_version(), qc_cpu_info()->name, version_1);
        const size_t bytes = strlen(text);
        text[qc_random_below(&random, bytes)] = "09=. #\nK\xFF-"[qc_random_below(&random, 11)];
        const qc_status status = load_bytes(bytes, QC_ISA_SCALAR);
        assert_true(status == QC_OK || (status == QC_ERROR_PROFILE && !profile));
        const qc_tuning *found = qc_profile_find(profile, &job, 2048);
        if (found) assert_in_range(found->active_workers, 0, job.workers);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_by_size_range),
        cmocka_unit_test(every_part_of_the_key_counts),
        cmocka_unit_test(holds_kernels_beside_collectives),
        cmocka_unit_test(quantize_follows_the_environment),
        cmocka_unit_test(holds_jobs_in_any_order_up_to_the_limit),
        cmocka_unit_test(takes_what_editors_do),
        cmocka_unit_test(foreign_ones_are_said_and_not_used),
        cmocka_unit_test(one_from_an_earlier_version_is_used_with_a_note),
        cmocka_unit_test(damage_is_named_with_its_line),
        cmocka_unit_test(every_truncation_is_an_error),
        cmocka_unit_test(mutations_give_an_error_or_a_usable_tuning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
