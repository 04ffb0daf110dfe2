/* Ranks on this host. Threads and child processes differ only in how they start and end: each
 * takes its orders from a socket, and sleeps there between them. */
#include "runner/crew.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/ranks.h"
#include "base/signals.h"

enum { TICK_MS = 100, TICKS_AFTER_INTERRUPT = 3 };

typedef struct member {
    started_rank started;
    int leaders_end, own_end;
} member;

typedef struct local_crew {
    crew base;
    const stage *on;
    bool processes;
    comm_name name;
    member members[QC_MAX_RANKS];
} local_crew;

static bool send_packet(int fd, const void *packet, size_t bytes) {
    return TEMP_FAILURE_RETRY(send(fd, packet, bytes, MSG_NOSIGNAL)) == (ssize_t)bytes;
}

static bool receive_packet(int fd, void *packet, size_t bytes) {
    return TEMP_FAILURE_RETRY(recv(fd, packet, bytes, 0)) == (ssize_t)bytes;
}

/* ---- A rank ---- */

/* No order arrives during another, so anything on the socket is the leader hanging up. */
static bool is_dismissed(void *context) {
    const member *m = context;
    return poll(&(struct pollfd){.fd = m->own_end, .events = POLLIN}, 1, 0) > 0;
}

static qc_status create_group(void *context, uint64_t serial, qc_comm_options *options,
                              qc_comm **comm) {
    const local_crew *all = ((const member *)context)->started.context;
    char name[80];
    snprintf(name, sizeof name, "%s-%" PRIx64, all->name.text, serial);
    qc_comm_options named = *options;
    named.name = name;
    named.interrupt = is_dismissed;
    named.context = context;
    return qc_comm_create(&named, comm);
}

static void serve(void *context, int index) {
    local_crew *all = context;
    member *m = &all->members[index];
    for (int i = 0; all->processes && i <= index; i++)
        close(all->members[i].leaders_end);
    rank *self = rank_create(all->on, (rank_launch){ALL_RANKS, create_group, NULL, m}, index);
    order task;
    report answer;
    while (receive_packet(m->own_end, &task, sizeof task)) {
        rank_obey(self, &task, &answer);
        if (!send_packet(m->own_end, &answer, sizeof answer)) break;
    }
    rank_destroy(self);
}

/* ---- The leader ---- */

static bool hire(local_crew *self, problem *why) {
    const int index = self->base.size;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
        return fail(why, "cannot start rank %d: %s", index, strerror(errno));
    member *m = &self->members[index];
    *m = (member){{serve, self, index, .is_process = self->processes}, ends[0], ends[1]};
    const bool started = rank_start(&m->started, why);
    if (!started) close(m->leaders_end);
    if (!started || self->processes) close(m->own_end);
    self->base.size += started;
    return started;
}

void local_crew_dismiss(crew *base) {
    local_crew *self = (local_crew *)base;
    for (int i = 0; i < base->size; i++)
        shutdown(self->members[i].leaders_end, SHUT_RDWR);
    for (int i = 0; i < base->size; i++) {
        member *m = &self->members[i];
        rank_end(&m->started);
        if (!self->processes) close(m->own_end);
        close(m->leaders_end);
    }
    base->size = 0;
}

static bool lose(member *m, problem *why) {
    const int status = m->started.is_process ? rank_end(&m->started) : 0;
    if (WIFSIGNALED(status))
        return fail(why, "lost rank %d: ended by signal %d (%s)", m->started.index,
                    WTERMSIG(status), strsignal(WTERMSIG(status)));
    return fail(why, "lost rank %d: it exited with status %d", m->started.index,
                WEXITSTATUS(status));
}

static int first_awaited(const struct pollfd *awaited) {
    int index = 0;
    while (awaited[index].fd < 0)
        index++;
    return index;
}

/* The library notices a rank that is stuck in a call. One that is stuck outside is noticed here,
 * once another has reported. Counting ticks keeps a suspended leader from blaming its ranks. */
static bool collect(local_crew *self, int ranks, const order *task, report *reports, problem *why) {
    struct pollfd awaited[QC_MAX_RANKS];
    for (int i = 0; i < ranks; i++) {
        awaited[i] = (struct pollfd){.fd = self->members[i].leaders_end, .events = POLLIN};
        reports[i].done = true;
    }
    const double start = now_seconds();
    double patience_seconds = 0;
    for (int left = ranks, ticks_left = TICKS_AFTER_INTERRUPT; left;) {
        const bool watching = self->processes && left < ranks;
        const int ready = poll(awaited, (nfds_t)ranks, watching || is_interrupted() ? TICK_MS : -1);
        /* A repetition may take minutes, and whoever interrupts may not wait before killing. */
        if (ready == 0 && is_interrupted() && !--ticks_left) {
            self->base.abandoned = !self->processes;
            return fail(why, "interrupted");
        }
        if (ready == 0 && watching && (patience_seconds -= TICK_MS * 1e-3) < 0)
            return fail(why, "lost rank %d: it does not answer", first_awaited(awaited));
        for (int i = 0; ready > 0 && i < ranks; i++) {
            if (!awaited[i].revents) continue;
            if (!receive_packet(awaited[i].fd, &reports[i], sizeof *reports))
                return lose(&self->members[i], why);
            awaited[i].fd = -1;
            left--;
            patience_seconds = self->on->timeout_seconds + 10 * (now_seconds() - start);
        }
        if (!all_done(task, reports, ranks, why)) return false;
    }
    return true;
}

static bool try_exchange(local_crew *self, int ranks, const order *task, report *reports,
                         problem *why) {
    while (self->base.size < ranks)
        if (!hire(self, why)) return false;
    for (int i = 0; i < ranks; i++)
        if (!send_packet(self->members[i].leaders_end, task, sizeof *task))
            return lose(&self->members[i], why);
    return collect(self, ranks, task, reports, why);
}

static bool exchange(crew *base, int ranks, const order *task, report *reports, problem *why) {
    if (try_exchange((local_crew *)base, ranks, task, reports, why)) return true;
    if (!base->abandoned) local_crew_dismiss(base);
    return false;
}

static void destroy(crew *base) {
    local_crew_dismiss(base);
    free(base);
}

crew *local_crew_create(const stage *on, case_launch launch) {
    local_crew *self = allocate(1, sizeof *self);
    self->base = (crew){.exchange = exchange, .destroy = destroy};
    self->on = on;
    self->processes = launch == LAUNCH_PROCESSES;
    self->name = unused_comm_name();
    return &self->base;
}
