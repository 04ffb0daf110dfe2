/* Runs ranks on this host, as threads or as child processes. The two differ only in how they start
 * and end. Each rank sleeps on a socket until the leader, the thread that runs the benchmark, sends
 * it a task. */
#include "runner/launcher.h"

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

typedef struct local_rank {
    started_rank started;
    int leaders_end, own_end;
} local_rank;

typedef struct local_launcher {
    launcher base;
    const run_setup *setup;
    bool processes, is_contained;
    comm_name name;
    local_rank local[QC_MAX_RANKS];
} local_launcher;

static bool send_packet(int fd, const void *packet, size_t bytes) {
    return TEMP_FAILURE_RETRY(send(fd, packet, bytes, MSG_NOSIGNAL)) == (ssize_t)bytes;
}

static bool receive_packet(int fd, void *packet, size_t bytes) {
    return TEMP_FAILURE_RETRY(recv(fd, packet, bytes, 0)) == (ssize_t)bytes;
}

/* ---- A rank ---- */

/* Polled while a task runs. The leader sends nothing during a task, so any event on the socket
 * means that the leader has closed it. */
static bool is_told_to_stop(void *context) {
    const local_rank *m = context;
    return poll(&(struct pollfd){.fd = m->own_end, .events = POLLIN}, 1, 0) > 0;
}

static qc_status create_comm(void *context, uint64_t serial, qc_comm_options *options,
                             qc_comm **comm) {
    const local_launcher *all = ((const local_rank *)context)->started.context;
    char name[80];
    snprintf(name, sizeof name, "%s-%" PRIx64, all->name.text, serial);
    qc_comm_options named = *options;
    named.name = name;
    named.interrupt = is_told_to_stop;
    named.context = context;
    return qc_comm_create(&named, comm);
}

static void serve(void *context, int index) {
    local_launcher *all = context;
    local_rank *m = &all->local[index];
    for (int i = 0; all->processes && i <= index; i++)
        close(all->local[i].leaders_end);
    rank *self =
        rank_create(all->setup, (rank_launch){ALL_RANKS, create_comm, .context = m}, index);
    rank_task task;
    reply answer;
    while (receive_packet(m->own_end, &task, sizeof task)) {
        rank_do_task(self, &task, &answer);
        if (!send_packet(m->own_end, &answer, sizeof answer)) break;
    }
    rank_destroy(self);
}

/* ---- The leader ---- */

static bool start_next_rank(local_launcher *self, problem *why) {
    const int index = self->base.size;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
        return fail(why, "cannot start rank %d: %s", index, strerror(errno));
    local_rank *m = &self->local[index];
    *m = (local_rank){{serve, self, index, .is_process = self->processes}, ends[0], ends[1]};
    const bool started = rank_start(&m->started, why);
    if (!started) close(m->leaders_end);
    if (!started || self->processes) close(m->own_end);
    self->base.size += started;
    return started;
}

void local_launcher_stop(launcher *base) {
    local_launcher *self = (local_launcher *)base;
    for (int i = 0; i < base->size; i++)
        shutdown(self->local[i].leaders_end, SHUT_RDWR);
    FOR_EACH (m, self->local, base->size) {
        rank_end(&m->started);
        if (!self->processes) close(m->own_end);
        close(m->leaders_end);
    }
    base->size = 0;
}

/* Returns false, with the signal or exit status that ended rank `index` in `why`. */
static bool lose(local_launcher *self, int index, problem *why) {
    const int status = self->processes ? rank_end(&self->local[index].started) : 0;
    if (WIFSIGNALED(status))
        problem_set(why, "%s signal %d (%s)", self->is_contained ? "crashed with" : "ended by",
                    WTERMSIG(status), strsignal(WTERMSIG(status)));
    else
        problem_set(why, "exited with status %d", WEXITSTATUS(status));
    return self->is_contained ? fail(why, "the kernel %s", why->text)
                              : fail(why, "lost rank %d: %s", index, why->text);
}

static int first_awaited(const struct pollfd *awaited) {
    int index = 0;
    while (awaited[index].fd < 0)
        index++;
    return index;
}

/* Waits for the ranks' replies. The library's own timeout catches a rank that is stuck in a
 * collective. This function also times out child processes that are stuck elsewhere. It waits
 * `task->limit_seconds`, if set, for the first reply, and patience_seconds() for each later one.
 * Time is counted in expired poll() calls and not by the clock, so that suspending the program
 * causes no timeout. */
static bool collect(local_launcher *self, int ranks, const rank_task *task, reply *replies,
                    problem *why) {
    struct pollfd awaited[QC_MAX_RANKS];
    for (int i = 0; i < ranks; i++) {
        awaited[i] = (struct pollfd){.fd = self->local[i].leaders_end, .events = POLLIN};
        replies[i].done = true;
    }
    const double start = now_seconds();
    double timeout_seconds = task->limit_seconds;
    for (int left = ranks, ticks_left = TICKS_AFTER_INTERRUPT; left;) {
        const bool watching = self->processes && (left < ranks || task->limit_seconds > 0);
        const int ready = poll(awaited, (nfds_t)ranks, watching || is_interrupted() ? TICK_MS : -1);
        /* Stop waiting soon after an interrupt, since a repetition may take minutes and the results
         * must be saved before someone kills the program. */
        if (ready == 0 && is_interrupted() && !--ticks_left) {
            self->base.abandoned = !self->processes;
            return fail(why, "interrupted");
        }
        if (ready == 0 && watching && (timeout_seconds -= TICK_MS * 1e-3) < 0)
            return left == ranks
                       ? fail(why, "the kernel hangs: it has not returned after %g s",
                              task->limit_seconds)
                       : fail(why, "lost rank %d: it does not answer", first_awaited(awaited));
        for (int i = 0; ready > 0 && i < ranks; i++) {
            if (!awaited[i].revents) continue;
            if (!receive_packet(awaited[i].fd, &replies[i], sizeof *replies))
                return lose(self, i, why);
            awaited[i].fd = -1;
            left--;
            timeout_seconds = patience_seconds(self->setup, now_seconds() - start);
        }
        if (!all_done(task, replies, ranks, why)) return false;
    }
    return true;
}

static bool send_and_collect(local_launcher *self, int ranks, const rank_task *task, reply *replies,
                             problem *why) {
    while (self->base.size < ranks)
        if (!start_next_rank(self, why)) return false;
    for (int i = 0; i < ranks; i++)
        if (!send_packet(self->local[i].leaders_end, task, sizeof *task)) return lose(self, i, why);
    return collect(self, ranks, task, replies, why);
}

static bool run_task(launcher *base, int ranks, const rank_task *task, reply *replies,
                     problem *why) {
    if (send_and_collect((local_launcher *)base, ranks, task, replies, why)) return true;
    if (!base->abandoned) local_launcher_stop(base);
    return false;
}

static void destroy(launcher *base) {
    local_launcher_stop(base);
    free(base);
}

launcher *local_launcher_create(const run_setup *setup, int launch) {
    local_launcher *self = allocate(1, sizeof *self);
    self->base = (launcher){.run_task = run_task, .destroy = destroy};
    self->setup = setup;
    self->processes = launch != LAUNCH_THREADS;
    self->is_contained = launch == LAUNCH_CONTAINED;
    self->name = unused_comm_name();
    return &self->base;
}
