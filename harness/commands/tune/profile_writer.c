#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "cases/operands.h"
#include "commands/tune/plan.h"
#include "platform/cpu.h"
#include "simd/kernels.h"
#include "tuning/profile.h"

_Static_assert((int)MAX_TUNE_TASKS <= QC_PROFILE_MAX_JOBS,
               "every profile that is written must open");

static int by_job_and_size(const void *first, const void *second) {
    return compare_entries(&(*(const tune_task *const *)first)->target.c,
                           &(*(const tune_task *const *)second)->target.c);
}

static void write_job(const bench_case *c, FILE *stream) {
    const qc_job job = job_of(c);
    fprintf(stream, "\njob op=%s ranks=%d workers=%d format=%s in=%s place=%s\n",
            qc_op_names[job.op], job.ranks, job.workers, qc_encodings[job.sent].name,
            c->in ? qc_type_names[c->in] : "codes", c->place);
}

static void write_range(const tune_plan *plan, const tune_task *task, FILE *stream) {
    const size_t elements = task->target.c.elements;
    const size_range range = tune_task_range(plan, task);
    const qc_tuning tuning = task->result.tuning;
    fprintf(stream,
            "  elements=%zu..%zu chunk=%s active-workers=%s algorithm=%s store=%s # %s at %s",
            range.first, range.last, show_count_or_auto(tuning.chunk_elements).text,
            show_count_or_auto((size_t)tuning.active_workers).text,
            qc_algorithm_names[tuning.algorithm], qc_store_names[tuning.store],
            show_time(task->result.seconds).text, show_count(elements).text);
    const uint32_t group = task->target.c.format.group_elements;
    if (group) fprintf(stream, ", group %u", group);
    fputc('\n', stream);
}

static void write_collectives(const tune_plan *plan, FILE *stream) {
    /* Choosing formats may have changed the tasks' order. */
    AUTO_FREE const tune_task **done = allocate(plan->count + 1, sizeof(tune_task *));
    size_t count = 0;
    for (size_t i = 0; i < plan->count; i++)
        if (plan->tasks[i].result.outcome != TUNE_NOT_REACHED) done[count++] = &plan->tasks[i];
    qsort((void *)done, count, sizeof(tune_task *), by_job_and_size);
    for (size_t i = 0; i < count; i++) {
        if (!i || compare_jobs(&done[i - 1]->target.c, &done[i]->target.c))
            write_job(&done[i]->target.c, stream);
        write_range(plan, done[i], stream);
    }
}

static int compare_kernel_jobs(const kernel_task *a, const kernel_task *b) {
    const qc_kernel_job x = kernel_job_of(&a->chosen), y = kernel_job_of(&b->chosen);
    return memcmp(&x, &y, sizeof x);
}

static int by_kernel_and_size(const void *first, const void *second) {
    const kernel_task *a = *(const kernel_task *const *)first,
                      *b = *(const kernel_task *const *)second;
    const int order = compare_kernel_jobs(a, b);
    return order ? order : case_compare_axis(&a->chosen, &b->chosen, AXIS_ELEMENTS);
}

static void write_kernel_job(const bench_case *c, FILE *stream) {
    const qc_kernel_job job = kernel_job_of(c);
    fprintf(stream, "\nkernel op=%s ranks=%d workers=%d in=%s out=%s\n",
            ops[ops[c->op].sums ? OP_FUSED : c->op].name, job.inputs, job.workers,
            qc_encodings[job.input].name, qc_encodings[job.output].name);
}

static void write_kernel_range(const kernel_tuning *plan, const kernel_task *task, FILE *stream) {
    const size_range range = kernel_task_range(plan, task);
    AUTO_FREE char *prefetch = case_axis_label(&task->chosen, AXIS_PREFETCH);
    AUTO_FREE char *block = case_axis_label(&task->chosen, AXIS_BLOCK);
    fprintf(stream, "  elements=%zu..%zu prefetch=%s block=%s store=%s # %s at %s\n", range.first,
            range.last, prefetch, block, qc_store_names[task->chosen.store],
            show_time(task->seconds).text, show_count(range.tuned).text);
}

static void write_kernels(const kernel_tuning *plan, FILE *stream) {
    const size_t count = kernel_tuning_finished(plan);
    AUTO_FREE const kernel_task **done = allocate(count + 1, sizeof(kernel_task *));
    for (size_t i = 0; i < count; i++)
        done[i] = &plan->tasks[i];
    qsort((void *)done, count, sizeof(kernel_task *), by_kernel_and_size);
    for (size_t i = 0; i < count; i++) {
        if (!i || compare_kernel_jobs(done[i - 1], done[i]))
            write_kernel_job(&done[i]->chosen, stream);
        write_kernel_range(plan, done[i], stream);
    }
}

static qc_isa tuned_isa(const tune_plan *plan) {
    for (size_t i = 0; i < plan->count; i++)
        if (plan->tasks[i].result.outcome != TUNE_NOT_REACHED) return plan->tasks[i].result.isa;
    return qc_kernels_for(plan->kernels.count ? plan->kernels.tasks->start.isa : QC_ISA_AUTO)->isa;
}

void tune_plan_write(const tune_plan *plan, FILE *stream) {
    fprintf(stream, "qcoll-profile %d\nversion %s\ncpu %s\nisa %s\n", QC_PROFILE_VERSION,
            qc_version(), qc_cpu_info()->name, qc_isa_names[tuned_isa(plan)]);
    write_collectives(plan, stream);
    write_kernels(&plan->kernels, stream);
    fputs("\nend\n", stream);
}
