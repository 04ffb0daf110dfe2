#include "platform/contention.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "platform/wait.h"

#define ASK_EVERY_NS (10 * QC_MILLISECOND_NS)
/* A thread is judged to be contended or not after each stretch of this much running and queuing.
 * That is long enough for the scheduler to separate two threads that it has woken on one CPU. */
#define STRETCH_NS (40 * QC_MILLISECOND_NS)

static _Thread_local qc_contention own;
static _Thread_local int64_t asked_ns;

void qc_contention_update(qc_contention *contention, qc_thread_times now) {
    const int64_t queued_ns = now.queued_ns - contention->before.queued_ns;
    const int64_t wanted_ns = now.running_ns - contention->before.running_ns + queued_ns;
    /* Start a new stretch if there is none yet, or if wanted_ns is negative. The latter happens in
     * a forked child, whose times restart at zero. */
    const bool has_start = contention->before.running_ns && wanted_ns >= 0;
    if (has_start && wanted_ns < STRETCH_NS) return;
    *contention = (qc_contention){now, has_start && 3 * queued_ns > wanted_ns};
}

/* Reads the calling thread's times, or zeros if Linux does not provide them. It avoids stdio, which
 * would allocate during a collective. */
static qc_thread_times read_times(void) {
    char text[64] = "", *rest;
    const int file = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
    if (file >= 0 && read(file, text, sizeof text - 1) < 0) *text = '\0';
    if (file >= 0) close(file);
    const int64_t running_ns = strtoll(text, &rest, 10);
    return (qc_thread_times){running_ns, strtoll(rest, NULL, 10)};
}

bool qc_was_contended(void) {
    return own.is_contended;
}

bool qc_is_contended(void) {
    const int64_t now_ns = qc_now_ns();
    if (now_ns - asked_ns >= ASK_EVERY_NS) {
        asked_ns = now_ns;
        qc_contention_update(&own, read_times());
    }
    return own.is_contended;
}
