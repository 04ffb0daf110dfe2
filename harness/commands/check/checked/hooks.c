/* The hooks that the collectives call under `qcoll check`, at each access to a buffer or an atomic
 * flag. Each hook lets the scheduler switch threads, and then reports the access to the race
 * detector, run->shadow. */
#include "commands/check/checked/link.h"
#include "commands/check/checked/run.h"

_Thread_local qc_run *qc_current_run;

static void count_towards_stall(qc_run *run, bool is_foreign_read) {
    qc_stall *stall = &run->stall;
    if (stall->phase != QC_STALL_AHEAD || stall->rank != qc_acting(run)->party.rank ||
        stall->at_foreign_read != is_foreign_read || stall->countdown--)
        return;
    for (stall->phase = QC_STALLED; stall->phase != QC_RESUMED;)
        qc_schedule_sleep(run->schedule, (uintptr_t)stall);
}

static qc_actor *begin(qc_run *run, qc_site site, const char *action) {
    qc_schedule_yield(run->schedule);
    count_towards_stall(run, false);
    qc_actor *actor = qc_acting(run);
    actor->party.site = site;
    actor->party.action = action;
    return actor;
}

bool qc_hook_fault(qc_fault fault) {
    const qc_run *run = qc_current_run;
    if (!run || fault != run->fault) return false;
    const int rank = run->verdict->faulty_rank;
    return rank == QC_EVERY_RANK || rank == qc_acting(run)->party.rank;
}

void qc_hook_chunk(size_t chunk) {
    qc_acting(qc_current_run)->party.chunk = (int64_t)chunk;
}

/* ---- Buffers ---- */

static const qc_tensors *tensors_of(qc_run *run, uint32_t call, int rank) {
    if (run->tensors_call[call % 2] != call)
        for (int other = 0; other < run->ranks.count; other++)
            run->tensors[other][call % 2] =
                qc_ranks_tensors(&run->ranks, qc_step_of(run, call), other);
    run->tensors_call[call % 2] = call;
    return &run->tensors[rank][call % 2];
}

qc_buffer qc_run_buffer(qc_run *run, uint32_t call, qc_bytes bytes) {
    const int rank = qc_region_rank(bytes.region);
    const bool staged =
        run->series->protocol == QC_PROTOCOL_REFERENCE && bytes.region == qc_window_region(rank);
    return qc_buffer_at(qc_ranks_windows(&run->ranks, rank),
                        staged ? NULL : tensors_of(run, call, rank), bytes);
}

bool qc_run_access(qc_run *run, qc_bytes bytes, qc_access access) {
    const qc_actor *actor = qc_acting(run);
    access.thread = actor->thread;
    access.round = actor->party.call;
    access.label = actor->party.chunk;
    run->verdict->accesses++;
    if (!run->abandoned && qc_shadow_access(run->shadow, bytes, &access)) return true;
    run->abandoned |= qc_shadow_exhausted(run->shadow);
    return false;
}

static bool touch(const void *start, size_t count, qc_site site, qc_access access) {
    qc_run *run = qc_current_run;
    const qc_actor *actor = begin(run, site, access.write ? "writes" : "reads");
    const qc_party *party = &actor->party;
    qc_bytes bytes;
    if (!qc_ranks_locate(&run->ranks, party->rank, start, count, &bytes)) {
        qc_link *link = run->ranks.links[party->rank];
        const char *misuse = NULL;
        if (link &&
            qc_pretend_link_holds(link, party->worker, start, count, access.write, &misuse)) {
            if (misuse) qc_note_packet_misuse(run, actor, misuse);
            return !misuse;
        }
        qc_note_out_of_bounds(run, actor, NULL, bytes);
        return false;
    }
    const qc_buffer buffer = qc_run_buffer(run, party->call, bytes);
    if (!qc_bytes_hold(buffer.bytes, bytes) || (access.write && buffer.read_only)) {
        qc_note_out_of_bounds(run, actor, &buffer, bytes);
        return false;
    }
    if (qc_region_rank(bytes.region) != party->rank && (buffer.worker < 0 || buffer.slot >= 0))
        count_towards_stall(run, true);
    access.site = party->site;
    access.result =
        access.write && qc_bytes_hold(tensors_of(run, party->call, party->rank)->output, bytes);
    return qc_run_access(run, bytes, access);
}

bool qc_hook_read(const void *start, size_t bytes, qc_site site) {
    return touch(start, bytes, site, (qc_access){0});
}

bool qc_hook_write(const void *start, size_t bytes, bool streaming, qc_site site) {
    return touch(start, bytes, site, (qc_access){.write = true, .streaming = streaming});
}

/* ---- Flags ---- */

void qc_hook_fence(qc_site site) {
    qc_run *run = qc_current_run;
    qc_shadow_fence(run->shadow, begin(run, site, "fences")->thread);
}

void qc_hook_flag_store(_Atomic uint32_t *flag, uint32_t value, memory_order order, qc_site site) {
    qc_run *run = qc_current_run;
    const int thread = begin(run, site, "sets a flag")->thread;
    if (order == memory_order_release || order == memory_order_seq_cst)
        qc_shadow_release(run->shadow, thread, (uintptr_t)flag);
    else
        qc_shadow_store_relaxed(run->shadow, thread, (uintptr_t)flag, site);
    atomic_store(flag, value);
    qc_schedule_wake(run->schedule, (uintptr_t)flag);
}

uint32_t qc_hook_flag_load(const _Atomic uint32_t *flag, memory_order order, qc_site site) {
    qc_run *run = qc_current_run;
    const int thread = begin(run, site, "loads a flag")->thread;
    if (order == memory_order_acquire || order == memory_order_seq_cst)
        qc_shadow_acquire(run->shadow, thread, (uintptr_t)flag);
    else
        qc_shadow_load_relaxed(run->shadow, thread, (uintptr_t)flag, site);
    return atomic_load(flag);
}

bool qc_hook_wait(const _Atomic uint32_t *flag, uint32_t seen, qc_site site) {
    qc_run *run = qc_current_run;
    qc_actor *actor = begin(run, site, "waits");
    actor->waits_for = flag;
    while (!run->abandoned && run->stall.phase < QC_TIMED_OUT && atomic_load(flag) == seen)
        qc_schedule_sleep(run->schedule, (uintptr_t)flag);
    actor->waits_for = NULL;
    return !run->abandoned && atomic_load(flag) != seen;
}
