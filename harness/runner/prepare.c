/* Gives tasks to ranks and gets them ready for a case, reusing what they kept from earlier ones. */
#include "runner/leader.h"

#include <math.h>
#include <string.h>

/* The time limits of give_brief_task(). A kernel that has hung once is likely to hang in every
 * case, so it then gets the shorter limit. */
#define BRIEF_TASK_SECONDS 5.0
#define AFTER_A_HANG_SECONDS 1.0

/* TASK_TRY tests a kernel with a few full-length calls, so its time limit grows by this much for
 * each input element. */
#define TRIAL_SECONDS_PER_ELEMENT 4e-6

static launch_state *launch_of(runner *r, const bench_case *c) {
    return &r->launches[impls[c->impl].is_contained ? LAUNCH_CONTAINED : (int)c->launch];
}

/* Stops the ranks that are threads if case `c` is about to fork. A child inherits only the forking
 * thread, so a lock that another thread held would stay locked in the child. */
static void stop_threads_before_fork(runner *r, const bench_case *c) {
    if (!case_forks(c) || launch_of(r, c)->ranks->size >= operands_of(c).ranks) return;
    launch_state *threads = &r->launches[LAUNCH_THREADS];
    local_launcher_stop(threads->ranks);
    memset(threads->held_bytes, 0, sizeof threads->held_bytes);
}

bool give_task(runner *r, rank_task *task, task_kind kind, problem *why) {
    launch_state *launch = launch_of(r, &task->c);
    task->kind = kind;
    stop_threads_before_fork(r, &task->c);
    if (launch->ranks->run_task(launch->ranks, operands_of(&task->c).ranks, task, r->replies, why))
        return true;
    launch->comm = (comm_key){0};
    return false;
}

bool give_brief_task(runner *r, const rank_task *task, task_kind kind, problem *why) {
    rank_task brief = *task;
    bool *has_hung = &r->has_hung[task->c.impl];
    const double elements = (double)task->c.elements * operands_of(&task->c).sources;
    brief.limit_seconds =
        fmin(r->setup.timeout_seconds,
             (*has_hung ? AFTER_A_HANG_SECONDS : BRIEF_TASK_SECONDS) +
                 (kind == TASK_TRY ? floor(elements * TRIAL_SECONDS_PER_ELEMENT) : 0));
    const double start = now_seconds();
    if (give_task(r, &brief, kind, why)) return true;
    *has_hung |= now_seconds() - start >= brief.limit_seconds;
    return false;
}

static bool release_memory(runner *r, problem *why) {
    const rank_task task = {.kind = TASK_RELEASE};
    FOR_EACH (launch, r->launches, LAUNCH_COUNT) {
        launch->comm = (comm_key){0};
        memset(launch->held_bytes, 0, sizeof launch->held_bytes);
        if (!launch->ranks || !launch->ranks->size) continue;
        if (!launch->ranks->run_task(launch->ranks, launch->ranks->size, &task, r->replies, why))
            return false;
    }
    return true;
}

static void count_as_held(runner *r, const bench_case *c) {
    const size_t bytes = rank_memory_bytes(c);
    size_t *held = launch_of(r, c)->held_bytes;
    for (int i = operands_of(c).ranks - 1; i >= 0; i--)
        held[i] = qc_max(held[i], bytes);
}

static size_t held_on_this_host(const runner *r) {
    size_t bytes = 0;
    FOR_EACH (launch, r->launches, LAUNCH_COUNT)
        for (int i = 0; launch->ranks && i < QC_MAX_RANKS; i++)
            bytes += launch->ranks->host_of[i] == 0 ? launch->held_bytes[i] : 0;
    return bytes;
}

/* Ranks keep their buffers from case to case. Frees them all if, with those of case `c`, they would
 * take more than half of the available memory. */
static bool make_room(runner *r, const bench_case *c, problem *why) {
    count_as_held(r, c);
    if (held_on_this_host(r) <= qc_max(r->available_bytes / 2, case_memory_bytes(c))) return true;
    if (!release_memory(r, why)) return false;
    count_as_held(r, c);
    return true;
}

/* Sets task->comm_serial, which changes whenever a case needs another communicator than the case
 * before. A rank cannot detect that itself, since it may have sat that case out. */
static bool choose_comm(runner *r, rank_task *task, problem *why) {
    const bench_case *c = &task->c;
    comm_key key;
    memset(&key, 0, sizeof key);
    if (!comm_options_of(c, &key.options, why)) return false;
    key.memory = c->memory;
    key.uses_profile = !impls[c->impl].is_mpi;
    snprintf(key.place, sizeof key.place, "%s", c->place);

    launch_state *launch = launch_of(r, c);
    // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison,cert-*): the padding is cleared.
    launch->comm_serial += memcmp(&launch->comm, &key, sizeof key) != 0;
    memcpy(&launch->comm, &key, sizeof key);
    task->comm_serial = launch->comm_serial;
    snprintf(task->profile, sizeof task->profile, "%s",
             key.uses_profile ? profile_in_use(r->asked) : "");
    return true;
}

bool prepare_case(runner *r, rank_task *task, problem *why) {
    return make_room(r, &task->c, why) && choose_comm(r, task, why) &&
           give_task(r, task, TASK_LOAD, why) && give_task(r, task, TASK_JOIN, why);
}
