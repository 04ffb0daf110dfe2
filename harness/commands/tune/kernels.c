/* Defines how `qcoll tune` handles kernels, both qcoll's and users'. */
#include <string.h>

#include "cases/operands.h"
#include "commands/tune/kind.h"

static char *heading(const bench_case *c, bool chooses_format) {
    (void)chooses_format;
    char *text = case_axis_label(c, AXIS_OP);
    for (axis which = AXIS_IMPL; which < AXIS_COUNT; which++) {
        if (!case_names_axis(c, which) || axis_is(which, TAG_SIZE | TAG_TUNING)) continue;
        AUTO_FREE char *value = case_axis_label(c, which);
        text_append(&text, " %s=%s", axis_name(which), value);
    }
    return text;
}

/* ---- qcoll's kernels ---- */

static bool takes_library_kernel(bench_case *c) {
    c->chunk = CHUNK_AUTO;
    return case_has_axis(c, AXIS_PREFETCH);
}

static int compare_kernel_jobs(const bench_case *a, const bench_case *b) {
    const qc_kernel_job x = kernel_job_of(a), y = kernel_job_of(b);
    return memcmp(&x, &y, sizeof x);
}

static void write_kernel_job(FILE *profile, const bench_case *c) {
    const qc_kernel_job job = kernel_job_of(c);
    fprintf(profile, "\nkernel op=%s ranks=%d workers=%d in=%s out=%s\n",
            ops[job.op == QC_KERNEL_FUSED ? OP_FUSED : c->op].name, job.inputs, job.workers,
            qc_encodings[job.input].name, qc_encodings[job.output].name);
}

static const knob kernel_knobs[] = {
    {{AXIS_PREFETCH, {0, QC_PREFETCH_OFF, 512, 1024, 2048, 4096, 8192, 16384}, 8}, .step = 0},
    {{AXIS_BLOCK, {0, 512, 1024, 2048, 4096, 8192}, 6}, .step = 1},
    {{AXIS_STORE, {QC_STORE_AUTO, QC_STORE_CACHED, QC_STORE_STREAM}, 3}, .step = 2},
};

const tune_kind kernel_kind = {
    .takes = takes_library_kernel,
    .compare_jobs = compare_kernel_jobs,
    .write_job = write_kernel_job,
    .heading = heading,
    .knobs = kernel_knobs,
    .knob_count = COUNT_OF(kernel_knobs),
    .rivals = {{"vs auto", AXIS_IMPL, IMPL_QCOLL}},
};

/* ---- Users' kernels ---- */

static bool takes_user_kernel(bench_case *c) {
    return impls[c->impl].is_loaded;
}

/* Orders cases by every axis except tuning and size, and then by their shape's column count. Cases
 * that differ in any of these need separate sections in the config that is written. */
static int compare_user_jobs(const bench_case *a, const bench_case *b) {
    const int order = compare_ignoring(a, b, TAG_TUNING | TAG_SIZE);
    return order ? order : (a->columns > b->columns) - (a->columns < b->columns);
}

const tune_kind user_kernel_kind = {
    .takes = takes_user_kernel,
    .compare_jobs = compare_user_jobs,
    .heading = heading,
    .knobs = &(const knob){.values.which = AXIS_CHUNK},
    .knob_count = 1,
    .rivals = {{"vs default", AXIS_COUNT, 0}, {"vs qcoll", AXIS_IMPL, IMPL_QCOLL}},
};
