/* Gets ranks ready for a case, reusing what they have kept from earlier ones. */
#include "runner/leader.h"

#include <string.h>

bool give_order(runner *r, order *task, order_kind kind, problem *why) {
    team *t = &r->teams[task->c.launch];
    task->kind = kind;
    if (t->ranks->exchange(t->ranks, operands_of(&task->c).ranks, task, r->reports, why))
        return true;
    t->group = (group_key){0};
    return false;
}

static bool release_memory(runner *r, problem *why) {
    const order task = {.kind = ORDER_RELEASE};
    for (team *t = r->teams; t < r->teams + LAUNCH_COUNT; t++) {
        t->group = (group_key){0};
        memset(t->held_bytes, 0, sizeof t->held_bytes);
        if (!t->ranks || !t->ranks->size) continue;
        if (!t->ranks->exchange(t->ranks, t->ranks->size, &task, r->reports, why)) return false;
    }
    return true;
}

static void count_as_held(runner *r, const bench_case *c) {
    const size_t bytes = rank_memory_bytes(c);
    size_t *held = r->teams[c->launch].held_bytes;
    for (int i = operands_of(c).ranks - 1; i >= 0; i--)
        held[i] = qc_max(held[i], bytes);
}

static size_t held_on_this_host(const runner *r) {
    size_t bytes = 0;
    for (const team *t = r->teams; t < r->teams + LAUNCH_COUNT; t++)
        for (int i = 0; t->ranks && i < QC_MAX_RANKS; i++)
            bytes += t->ranks->host_of[i] == 0 ? t->held_bytes[i] : 0;
    return bytes;
}

/* Ranks keep their largest buffers, until all together would hold more than half of the memory. */
static bool make_room(runner *r, const bench_case *c, problem *why) {
    count_as_held(r, c);
    if (held_on_this_host(r) <= qc_max(r->available_bytes / 2, case_memory_bytes(c))) return true;
    if (!release_memory(r, why)) return false;
    count_as_held(r, c);
    return true;
}

/* The child of a fork has one thread, and any lock that another held would stay locked in it. */
static void stop_threads_before_fork(runner *r, const bench_case *c) {
    if (c->launch != LAUNCH_PROCESSES || r->teams[c->launch].ranks->size >= c->ranks) return;
    team *threads = &r->teams[LAUNCH_THREADS];
    local_crew_dismiss(threads->ranks);
    memset(threads->held_bytes, 0, sizeof threads->held_bytes);
}

static bool same_group(const group_key *a, const group_key *b) {
    return a->ranks == b->ranks && a->workers == b->workers && a->memory == b->memory &&
           a->window_bytes == b->window_bytes && a->buffer_bytes == b->buffer_bytes &&
           a->spin_us == b->spin_us && a->isa == b->isa && a->huge_pages == b->huge_pages &&
           a->profile_serial == b->profile_serial && !strcmp(a->place, b->place);
}

/* The leader decides, since a rank does not see the cases that it takes no part in. */
static bool choose_group(runner *r, order *task, problem *why) {
    const bench_case *c = &task->c;
    qc_comm_options sizes;
    if (!size_group(c, &sizes, why)) return false;
    const bool uses_profile = case_uses_windows(c);
    group_key key = {
        .ranks = sizes.ranks,
        .workers = sizes.workers,
        .memory = c->memory,
        .spin_us = c->spin_us,
        .window_bytes = sizes.window_bytes,
        .buffer_bytes = sizes.buffer_bytes,
        .isa = c->isa,
        .huge_pages = c->huge_pages,
        .profile_serial = uses_profile ? r->profile_serial : 0,
    };
    memcpy(key.place, c->place, sizeof key.place);

    team *t = &r->teams[c->launch];
    t->group_serial += !same_group(&t->group, &key);
    t->group = key;
    task->group_serial = t->group_serial;
    snprintf(task->profile, sizeof task->profile, "%s", uses_profile ? r->profile : "");
    return true;
}

bool stage_case(runner *r, order *task, problem *why) {
    stop_threads_before_fork(r, &task->c);
    return make_room(r, &task->c, why) && choose_group(r, task, why) &&
           give_order(r, task, ORDER_LOAD, why) && give_order(r, task, ORDER_JOIN, why);
}
