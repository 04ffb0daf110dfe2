/* Decides which cases can run here, and estimates their memory and time. */
#include "runner/leader.h"

#include <math.h>
#include <stdlib.h>

#include "base/json.h"
#include "base/units.h"
#include "runner/call.h"
#include "runner/rank.h"

static bool advise_on_binding(const runner *r, problem *why) {
    if (!r->job.bound) return false;
    return fail(why, "%s; mpirun has bound each rank to its own cores, which --bind-to none avoids",
                why->text);
}

static bool mpi_can_run(runner *r, const bench_case *c, problem *why) {
    launcher *ranks = r->job.ranks;
    if (!ranks) return fail(why, "MPI has not been started; give --launch mpi");
    if (c->ranks > ranks->size)
        return fail(why, "there are more ranks than the MPI job's %d (see mpirun -n)", ranks->size);
    const bool spans_hosts = launcher_hosts(ranks, c->ranks) > 1;
    if (spans_hosts && c->workers > 1 && !r->job.workers_may_call)
        return fail(why, "workers across hosts need MPI_THREAD_MULTIPLE, which this MPI lacks");
    if (impls[c->impl].is_mpi && c->elements > INT_MAX)
        return fail(why, "MPI counts at most %d elements", INT_MAX);
    if (spans_hosts && protocol_of(c))
        return fail(why, "the reference protocol works within one host only");
    if (spans_hosts && c->zero_copy) return fail(why, "zero-copy works within one host only");
    /* Hosts may differ, so each rank checks that its own host can run the case. */
    return give_task(r, &(rank_task){.c = *c}, TASK_CHECK, why) ||
           (c->workers > 1 && advise_on_binding(r, why));
}

static bool host_can_run(const runner *r, const bench_case *c, problem *why) {
    if (case_forks(c) && r->job.ranks)
        return fail(why, "an MPI process cannot safely fork; sweep %s on its own",
                    case_is_collective(c) ? "--launch processes" : impls[c->impl].name);
    const int ranks = operands_of(c).ranks;
    for (int i = 0; i < ranks; i++)
        if (!location_find(r->host, c, i, ALL_RANKS, r->setup.oversubscribe, &(location){0}, why))
            return ranks * c->workers > 1 && advise_on_binding(r, why);
    return true;
}

/* Asks the kernel whether it accepts the case. A kernel that may crash or hang is asked in a child
 * process. If it does crash or hang, the case is kept, so that the failure is reported when the
 * kernel is tested before timing. */
static bool kernel_can_run(runner *r, const bench_case *c, problem *why) {
    const bool accepted =
        impls[c->impl].is_contained
            ? !give_brief_task(r, &(rank_task){.c = *c}, TASK_ASK, why) || r->replies[0].accepted
            : kernel_accepts_case(c);
    const operands o = operands_of(c);
    return accepted || fail(why, "%s does not accept this %s of %s to %s%s", impls[c->impl].name,
                            o.op->name, qc_encodings[o.input].name, qc_encodings[o.output].name,
                            o.elements ? "" : ", which has no elements");
}

static bool is_possible(runner *r, const bench_case *c, problem *why) {
    if (!case_is_valid(c, why) || !comm_options_of(c, &(qc_comm_options){0}, why)) return false;
    if (c->values == VALUES_FILES && !data_files_fit(r->files, c, why)) return false;
    if (c->cache == CACHE_COLD && !CAN_FLUSH_CACHE)
        return fail(why, "cache 'cold' needs an x86-64 or AArch64 CPU");
    if (c->launch == LAUNCH_MPI) return mpi_can_run(r, c, why);
    return host_can_run(r, c, why) && (case_is_collective(c) || kernel_can_run(r, c, why));
}

/* Assumes that every host of an MPI job has as much memory available as rank 0's host. */
static bool fits_in_memory(const runner *r, const bench_case *c, problem *why) {
    const int ranks = launcher_most_on_a_host(r->launches[c->launch].ranks, operands_of(c).ranks);
    const double bytes = (double)rank_memory_bytes(c) * ranks;
    if (bytes <= (double)r->available_bytes || machine_is_described(r->host)) return true;
    AUTO_FREE char *name = case_name(c);
    return fail(why, "a case needs %s of memory, and %s is available: %s", show_bytes(bytes).text,
                show_bytes((double)r->available_bytes).text, name);
}

bool runner_can_run(runner *r, const bench_case *c, problem *why) {
    return is_possible(r, c, why) && fits_in_memory(r, c, why);
}

json_object *runner_skips(const runner *r) {
    return r->skips;
}

bool runner_expand(runner *r, const request *asked, case_list *list, problem *why) {
    const host_view view = {
        r->host,
        .mpi_hosts = r->job.ranks ? launcher_hosts(r->job.ranks, r->job.ranks->size) : 0,
        .mpi_ranks = r->job.neighbours,
        .quota_cpus = machine_is_described(r->host) ? 0 : r->quota_cpus,
    };
    return request_expand(asked, view, list, why);
}

bool runner_cases(runner *r, case_list *list, problem *why) {
    if (!runner_expand(r, r->asked, list, why)) return false;
    size_t kept = 0;
    bool fits = true;
    for (size_t i = 0; fits && i < list->count; i++) {
        if (!is_possible(r, &list->cases[i], why)) {
            AUTO_FREE char *name = case_name(&list->cases[i]);
            json_object_array_add(list_under(r->skips, why->text), json_object_new_string(name));
            continue;
        }
        fits = fits_in_memory(r, &list->cases[i], why);
        list->cases[kept++] = list->cases[i];
    }
    list->count = kept;
    json_object_object_foreach (r->skips, reason, names)
        say("skipped %zu case%s: %s", length_of(names), plural(length_of(names)), reason);
    if (fits && kept) return true;
    free(list->cases);
    *list = (case_list){0};
    return fits && fail(why, "no case is left to run");
}

size_t case_memory_bytes(const bench_case *c) {
    return rank_memory_bytes(c) * (size_t)operands_of(c).ranks;
}

/* The constants in this function and the next are rough guesses. */
double case_start_seconds(const bench_case *c) {
    const double thread_seconds = 1e-4, window_seconds = 1e-3;
    return 0.002 * operands_of(c).ranks +
           c->workers * (thread_seconds + (case_uses_windows(c) ? window_seconds : 0));
}

double case_repetition_seconds(const bench_case *c, double min_time_seconds) {
    const double tasks_seconds = 0.001, bytes_per_second = 5e9;
    const operands o = operands_of(c);
    const double pass_seconds = (double)touched_bytes(&o) / bytes_per_second;
    const double call_seconds = pass_seconds * o.ranks / c->workers + c->late_us * 1e-6;
    /* The four terms are, in order: sending tasks to the ranks, writing the inputs, warming up, and
     * the timed calls. */
    return tasks_seconds + pass_seconds + fmax(call_seconds, min_time_seconds / 4) +
           fmax(call_seconds, min_time_seconds);
}
