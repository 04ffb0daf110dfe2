#include <math.h>
#include <stdlib.h>

#include "base/units.h"
#include "platform/cpu.h"
#include "platform/sizes.h"
#include "simd/kernels.h"
#include "tune/plan.h"
#include "tuning/profile.h"

/* A tuning is trusted this many times below and above its size; beyond, the rule knows better. */
enum { REACH = 4 };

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

static short_text count_or_auto(size_t count) {
    return count ? show_count(count) : (short_text){"auto"};
}

/* The last size that is nearer to `below` than to `above`, by ratio. */
static size_t border(size_t below, size_t above) {
    const size_t middle = (size_t)(sqrt((double)below) * sqrt((double)above) * (1 + 1e-12));
    return qc_min(qc_max(middle, below), above - 1);
}

static void write_range(const tune_task *task, const tune_task *before, const tune_task *after,
                        FILE *stream) {
    const size_t elements = task->target.c.elements;
    size_t first = elements / REACH, last = elements * REACH;
    if (before) first = qc_max(first, border(before->target.c.elements, elements) + 1);
    if (after) last = qc_min(last, border(elements, after->target.c.elements));
    const qc_tuning tuning = task->result.tuning;
    fprintf(stream,
            "  elements=%zu..%zu chunk=%s active-workers=%s algorithm=%s store=%s # %s at %s",
            first, last, count_or_auto(tuning.chunk_elements).text,
            count_or_auto((size_t)tuning.active_workers).text, qc_algorithm_names[tuning.algorithm],
            qc_store_names[tuning.store], show_time(task->result.seconds).text,
            show_count(elements).text);
    const uint32_t group = task->target.c.format.group_elements;
    if (group) fprintf(stream, ", group %u", group);
    fputc('\n', stream);
}

static const tune_task *if_same_job(const tune_task *other, const tune_task *task) {
    return other && !compare_jobs(&other->target.c, &task->target.c) ? other : NULL;
}

void tune_plan_write(const tune_plan *plan, FILE *stream) {
    /* A NULL follows the last. Choosing formats may have changed the tasks' order. */
    AUTO_FREE const tune_task **done = allocate(plan->count + 1, sizeof(tune_task *));
    size_t count = 0;
    for (size_t i = 0; i < plan->count; i++)
        if (plan->tasks[i].result.outcome != TUNE_NOT_REACHED) done[count++] = &plan->tasks[i];
    qsort((void *)done, count, sizeof(tune_task *), by_job_and_size);

    fprintf(stream, "qcoll-profile %d\nversion %s\ncpu %s\nisa %s\n", QC_PROFILE_VERSION,
            qc_version(), qc_cpu_info()->name,
            qc_isa_names[count ? done[0]->result.isa : qc_kernels_for(QC_ISA_AUTO)->isa]);
    for (size_t i = 0; i < count; i++) {
        const tune_task *before = if_same_job(i ? done[i - 1] : NULL, done[i]);
        if (!before) write_job(&done[i]->target.c, stream);
        write_range(done[i], before, if_same_job(done[i + 1], done[i]), stream);
    }
    fputs("\nend\n", stream);
}
