/* A launcher that starts no ranks, and writes the replies that they would give. */
#include "made_up.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cases/user_kernels.h"
#include "platform/random.h"
#include "runner/call.h"
#include "runner/launcher.h"

/* A time is off by up to this much in its logarithm, and now and then by far more. */
#define NOISE 0.015
#define BURST_SHARE 0.03

typedef struct made_up_ranks {
    launcher base;
    const run_setup *setup;
    uint64_t random;
    qc_resolved resolved; /* of the case that was loaded last */
} made_up_ranks;

/* Asks the real planner what would run, through a communicator that has no memory or threads. */
static bool resolve(const bench_case *c, qc_resolved *resolved, problem *why) {
    qc_comm_options options;
    if (!comm_options_of(c, &options, why)) return false;
    qc_comm comm = {
        .ranks = options.ranks,
        .windows = {.ranks = options.ranks,
                    .workers = options.workers,
                    .slot_bytes = qc_slot_bytes(options.window_bytes),
                    .buffer_bytes = protocol_of(c) ? options.buffer_bytes : 0},
        .kernels = qc_kernels_for(QC_ISA_AUTO),
        .setting = qc_setting_here(&options),
        .l3_count = 1,
        .plan = comm.plans.kept,
    };
    rank first = {.comm = &comm, .c = *c, .o = operands_of(c)};
    if (impls[c->impl].kernels) first.kernels = impls[c->impl].kernels(comm.kernels->isa);
    call_prepare(&first, USUAL_STORES, false);
    return call_resolve(&first, resolved, why);
}

static void time_calls(made_up_ranks *self, int ranks, const rank_task *task, reply *replies) {
    const double noise = NOISE * (2 * qc_random_unit(&self->random) - 1);
    const double burst = qc_random_unit(&self->random) < BURST_SHARE ? 1.5 : 1;
    const double call_seconds =
        made_up_seconds(self->setup->host, &task->c, &self->resolved.tuning) * exp(noise) * burst;
    const double seconds = call_seconds * (double)task->calls;
    FOR_EACH (answer, replies, ranks) {
        batch_times *timing = &answer->timing;
        timing->seconds = timing->wall_seconds = timing->cpu_seconds = seconds;
        timing->clock_hz = case_is_collective(&task->c) ? 0 : 3e9;
        for (int64_t i = 0; task->kind == TASK_SINGLES && i < task->calls; i++)
            timing->call_seconds[i] = (float)call_seconds;
    }
    let_time_pass(1.125 * seconds); /* with the warm-up */
}

static error_tally tally_with_snr(double snr_db) {
    const double noise = pow(10, -snr_db / 10);
    return (error_tally){1, .signal_energy = 1, .noise_energy = noise, .max_error = sqrt(noise)};
}

static bool inspect(const made_up_ranks *self, const bench_case *c, int index, inspection *found,
                    problem *why) {
    location where;
    if (!location_find(self->setup->host, c, index, ALL_RANKS, self->setup->oversubscribe, &where,
                       why))
        return false;
    memcpy(found->cpus, where.cpus, (size_t)c->workers * sizeof *where.cpus);
    found->nodes = where.nodes;
    found->resolved = self->resolved;
    found->huge_page_share = c->huge_pages;
    const operands o = operands_of(c);
    if (index || !has_accuracy(&o)) return true;
    found->verified.error = tally_with_snr(!c->format.codes             ? 55
                                           : c->format.codes == QC_INT8 ? 43
                                                                        : 31);
    found->verified.bf16_error = tally_with_snr(55);
    return true;
}

static bool run_task(launcher *base, int ranks, const rank_task *task, reply *replies,
                     problem *why) {
    made_up_ranks *self = (made_up_ranks *)base;
    memset(replies, 0, (size_t)ranks * sizeof *replies);
    FOR_EACH (answer, replies, ranks)
        answer->done = true;
    switch (task->kind) {
    case TASK_DESCRIBE: return user_kernel_read_params(task->c.impl, &replies->params, why);
    case TASK_ASK: replies->accepted = kernel_accepts_case(&task->c); return true;
    case TASK_LOAD: return resolve(&task->c, &self->resolved, why);
    case TASK_JOIN: let_time_pass(0.001 * ranks); return true;
    case TASK_TIME:
    case TASK_SINGLES: time_calls(self, ranks, task, replies); return true;
    case TASK_INSPECT:
        for (int i = 0; i < ranks; i++)
            if (!inspect(self, &task->c, i, &replies[i].found, why)) return false;
        return true;
    default: return true;
    }
}

static void destroy(launcher *base) {
    free(base);
}

WRAP(local_launcher_create);
launcher *wrapped_local_launcher_create(const run_setup *setup, int launch) {
    made_up_ranks *self = allocate(1, sizeof *self);
    /* The launcher claims all ranks at once, so that the runner never stops it before a fork. */
    *self = (made_up_ranks){{.size = QC_MAX_RANKS, .run_task = run_task, .destroy = destroy},
                            setup,
                            .random = setup->seed * LAUNCH_COUNT + (uint64_t)launch};
    return &self->base;
}
