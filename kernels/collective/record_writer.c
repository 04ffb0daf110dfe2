/* Starts and stops the recording of calls to the file that $QCOLL_RECORD names. Each communicator
 * has a section of that file. A thread on the communicator's rank 0 keeps the section up to date,
 * and notes the pauses between calls. */
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#include "collective/comm.h"
#include "platform/wait.h"

#define TICK_NS (100 * QC_MILLISECOND_NS)
#define LONGEST_REST_NS (1000 * QC_MILLISECOND_NS)
#define LEAST_PAUSE_NS (1000 * QC_MILLISECOND_NS)

/* The file space that a section reserves when it is created. RESERVED_BYTES covers its first line,
 * its totals and a few kinds of call. Each rank adds room for its "late rank=..." line. */
enum { RESERVED_BYTES = 1024, RESERVED_BYTES_PER_RANK = 48 };

typedef struct qc_record_writer {
    const qc_comm *comm;
    qc_section section;
    char id[32];
    time_t started;
    uint64_t process;
    pthread_t thread;
    _Atomic uint32_t stops, sleepers;
    struct qc_record_writer *next;

    uint64_t calls;    /* the number of calls when the thread last woke */
    int64_t active_ns; /* when the thread last found a new or running call */
    int64_t paused_ns; /* the total of the pauses (gaps of LEAST_PAUSE_NS or more) between calls */
    int64_t idle_ns;   /* paused_ns, less any pauses after the last timed call */

    atomic_bool has_failed;
    char failure[QC_MESSAGE_BYTES]; /* the first error; valid once has_failed is set */
} writer;

static writer *running;
static pthread_mutex_t running_mutex = PTHREAD_MUTEX_INITIALIZER;

/* ---- The thread ---- */

static void note_pauses(writer *w) {
    const qc_recorder *recorder = w->comm->recorder;
    uint64_t calls = QC_LOAD(&recorder->others.calls);
    for (size_t kind = atomic_load(&recorder->kinds); kind--;)
        calls += QC_LOAD(&recorder->tallies[kind].calls);
    const int64_t now_ns = qc_now_ns();
    if (calls != w->calls || QC_LOAD(&recorder->is_timing)) {
        const int64_t pause_ns = now_ns - w->active_ns - TICK_NS;
        if (w->calls && pause_ns >= LEAST_PAUSE_NS) w->paused_ns += pause_ns;
        w->calls = calls;
        w->active_ns = now_ns;
    }
    if ((int64_t)QC_LOAD(&recorder->last_ns) >= w->active_ns - 2 * TICK_NS)
        w->idle_ns = w->paused_ns;
}

static qc_status write_kinds(writer *w, size_t most_kinds, bool is_last) {
    char *text = NULL;
    size_t bytes;
    FILE *stream = open_memstream(&text, &bytes);
    if (!stream) return qc_fail_errno("allocate its text");
    if (QC_LOAD(&w->comm->recorder->last_ns)) {
        fprintf(stream, "communicator id=%s started=%lld", w->id, (long long)w->started);
        qc_record_print(w->comm, (uint64_t)w->idle_ns, most_kinds, stream);
        fputs("end\n", stream);
    }
    const qc_status status = ferror(stream) | fclose(stream)
                                 ? qc_fail_errno("allocate its text")
                                 : qc_section_write(&w->section, text, is_last);
    free(text);
    return status;
}

/* Writes the counts to the file. If the section cannot grow, fewer kinds of call are listed. The
 * rest are summed in a line "others", so the totals stay right. */
static bool update(writer *w, bool is_last) {
    qc_status status = write_kinds(w, QC_RECORD_MAX_KINDS, is_last);
    if (!status) return true;
    if (!atomic_load(&w->has_failed)) {
        qc_set_error("an update of QCOLL_RECORD=%.200s failed: %s", w->section.path,
                     qc_last_error());
        snprintf(w->failure, sizeof w->failure, "%s", qc_last_error());
        atomic_store(&w->has_failed, true);
    }
    for (size_t kinds = atomic_load(&w->comm->recorder->kinds); kinds && status == QC_ERROR_MEMORY;)
        status = write_kinds(w, kinds /= 2, is_last);
    return false;
}

/* The writer's thread. A killed process loses the calls since the last update, so the thread
 * updates the file every TICK_NS. If updates are slow, it waits longer between them, so that they
 * take about 0.1% of the time. That wait is at most LONGEST_REST_NS. */
static void *keep_up_to_date(void *argument) {
    writer *w = argument;
    uint64_t written_calls = 0;
    int64_t due_ns = 0;
    for (;;) {
        qc_sleep_while(&w->stops, false, &w->sleepers, TICK_NS);
        const bool stops = atomic_load(&w->stops);
        note_pauses(w);
        if (stops) break;
        const int64_t start_ns = qc_now_ns();
        if (start_ns < due_ns || w->calls == written_calls) continue;
        const bool is_settled = !atomic_load(&w->comm->recorder->is_timing);
        if (QC_LOAD(&w->comm->recorder->last_ns) && update(w, false) && is_settled)
            written_calls = w->calls;
        due_ns = start_ns + qc_shorter_ns(1000 * (qc_now_ns() - start_ns), LONGEST_REST_NS);
    }
    update(w, true);
    return NULL;
}

/* ---- Starting and stopping it ---- */

/* Stops the writer `only`, or all writers if that is NULL, after a last update of the file. */
static void stop(const writer *only) {
    pthread_mutex_lock(&running_mutex);
    for (writer **at = &running, *w; (w = *at);) {
        if ((only && w != only) || w->process != qc_process_identity()) {
            at = &w->next;
            continue;
        }
        *at = w->next;
        atomic_store(&w->stops, true);
        qc_wake_all(&w->stops);
        pthread_join(w->thread, NULL);
    }
    pthread_mutex_unlock(&running_mutex);
}

__attribute__((destructor)) void qc_record_finish_all(void) {
    stop(NULL);
}

static void forget_parents_writers(void) {
    running = NULL;
    pthread_mutex_init(&running_mutex, NULL);
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, forget_parents_writers);
}

/* Takes the section's room on disk now, while the caller can still be warned of a full disk. */
static qc_status open_section(writer *w, const char *path) {
    char comment[sizeof w->id + 32];
    snprintf(comment, sizeof comment, "# %s has made no call yet\n", w->id);
    return qc_section_open(&w->section, path, comment,
                           RESERVED_BYTES + RESERVED_BYTES_PER_RANK * (size_t)w->comm->ranks);
}

static qc_status start_writer(qc_comm *comm, const char *path) {
    static atomic_uint made;
    writer *w = comm->recorder->writer = calloc(1, sizeof *w);
    if (!w) return qc_fail_errno("allocate its writer");
    *w = (writer){comm, .started = time(NULL), .process = qc_process_identity()};
    snprintf(w->id, sizeof w->id, "%" PRIx64 "-%u", w->process, atomic_fetch_add(&made, 1));

    qc_status status = open_section(w, path);
    if (!status) status = qc_start_thread(&w->thread, keep_up_to_date, w, "start its writer");
    if (status) return status;

    pthread_mutex_lock(&running_mutex);
    w->next = running;
    running = w;
    pthread_mutex_unlock(&running_mutex);
    return QC_OK;
}

void qc_record_start(qc_comm *comm) {
    const char *path = secure_getenv("QCOLL_RECORD");
    if (!path || !*path) return;
    comm->recorder = calloc(1, sizeof *comm->recorder);
    if (!comm->recorder) {
        qc_fail_errno("allocate the counts");
    } else if (comm->rank || start_writer(comm, path) == QC_OK) {
        comm->recorder->others.next_timed = 1;
        return;
    }
    qc_warn(&comm->warnings, "nothing is recorded in QCOLL_RECORD=%.200s: %s", path,
            qc_last_error());
    qc_record_stop(comm, false);
}

void qc_record_warn(qc_comm *comm) {
    const writer *w = comm->recorder ? comm->recorder->writer : NULL;
    if (w && atomic_load(&w->has_failed)) qc_warn(&comm->warnings, "%s", w->failure);
}

void qc_record_stop(qc_comm *comm, bool inherited) {
    writer *w = comm->recorder ? comm->recorder->writer : NULL;
    /* A forked child (`inherited`) does not free the section, since the parent's thread may have
     * been updating the section at the time of the fork. */
    if (w && !inherited) {
        stop(w);
        qc_section_free(&w->section);
    }
    free(w);
    free(comm->recorder);
    comm->recorder = NULL;
}
