/* Rank 0 of each communicator keeps its own section of the record up to date. Writers take turns
 * under a lock and replace the file by renaming, so it is whole whenever one of them is killed. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "collective/comm.h"
#include "platform/wait.h"

enum { PERIOD_MS = 1000, LOCK_PATIENCE_MS = 5000 };

static const char first_line[] = "qcoll-record 1";
_Static_assert(QC_RECORD_VERSION == 1, "first_line has the version");

typedef struct qc_record_writer {
    const qc_comm *comm;
    char *path, *draft_path;
    char heading[64]; /* what its section starts with */
    time_t started;
    uint64_t process;
    pthread_t thread;
    _Atomic uint32_t stops, sleepers;
    struct qc_record_writer *next;
} writer;

static writer *running;
static pthread_mutex_t running_mutex = PTHREAD_MUTEX_INITIALIZER;
/* The file's lock is a process's, which a forked child does not inherit. This is for threads. */
static pthread_mutex_t file_mutex = PTHREAD_MUTEX_INITIALIZER;

/* ---- The file ---- */

/* -1 unless it is new, empty or a record. Files are not streams here, because the exit() of a
 * forked child would flush those, or move their position. */
static int open_record(const char *path, struct stat *info) {
    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0666);
    char start[sizeof first_line] = "";
    if (file < 0 || fstat(file, info))
        qc_fail_errno("open it");
    else if (!S_ISREG(info->st_mode))
        qc_set_error("it is not a regular file");
    else if (info->st_size > QC_RECORD_MAX_BYTES)
        qc_set_error("it is over the limit of %d MiB", QC_RECORD_MAX_BYTES >> 20);
    else if (pread(file, start, sizeof start, 0) &&
             (memcmp(start, first_line, sizeof start - 1) != 0 || start[sizeof start - 1] > ' '))
        qc_set_error("it is there already, and does not start with '%s'", first_line);
    else
        return file;
    qc_close(&file);
    return -1;
}

/* A lock on a file that has been replaced meanwhile is worth nothing. A file system without locks
 * is used all the same. */
static int open_locked(const char *path, struct stat *info) {
    const int64_t end_ns = qc_now_ns() + LOCK_PATIENCE_MS * QC_MILLISECOND_NS;
    for (int file; qc_now_ns() < end_ns && (file = open_record(path, info)) >= 0;) {
        struct stat named;
        const bool is_held = fcntl(file, F_SETLK, &(struct flock){.l_type = F_WRLCK}) &&
                             (errno == EAGAIN || errno == EACCES);
        if (!is_held && !stat(path, &named) && named.st_ino == info->st_ino) return file;
        close(file);
        qc_pause_ns(QC_MILLISECOND_NS);
    }
    return -1;
}

/* The old text, with this writer's section in place of its last, or at the end. */
static bool print_record(const writer *w, int old, size_t old_bytes, FILE *stream) {
    char *text = calloc(old_bytes + 1, 1);
    const bool is_read = text && pread(old, text, old_bytes, 0) == (ssize_t)old_bytes;
    if (is_read) {
        const char *own = strstr(text, w->heading), *end = own ? strstr(own, "\nend") : NULL;
        fwrite(text, 1, own ? (size_t)(own - text) : old_bytes, stream);
        if (!own) fprintf(stream, "%s\n", old_bytes ? "" : first_line);
        fprintf(stream, "%sstarted=%lld", w->heading, (long long)w->started);
        qc_record_print(w->comm, stream);
        fputs(end ? end + 1 : "end\n", stream);
    }
    free(text);
    return is_read;
}

static bool replace(const writer *w, const char *text, size_t bytes, mode_t mode) {
    unlink(w->draft_path);
    const int draft = open(w->draft_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (draft < 0) return false;
    fchmod(draft, mode);
    const bool written = write(draft, text, bytes) == (ssize_t)bytes;
    if (!close(draft) && written && !rename(w->draft_path, w->path)) return true;
    unlink(w->draft_path);
    return false;
}

/* If it fails, as on a full disk, the file stays as it was. */
static bool update(const writer *w) {
    char *text = NULL;
    size_t bytes;
    FILE *stream = open_memstream(&text, &bytes);
    if (!stream) return false;
    pthread_mutex_lock(&file_mutex);
    struct stat info;
    int old = open_locked(w->path, &info);
    const bool done = old >= 0 && print_record(w, old, (size_t)info.st_size, stream) &&
                      !fflush(stream) && !ferror(stream) &&
                      replace(w, text, bytes, info.st_mode & 0777);
    qc_close(&old);
    pthread_mutex_unlock(&file_mutex);
    fclose(stream);
    free(text);
    return done;
}

/* The program may change its working directory later. */
static qc_status find_paths(writer *w, const char *path) {
    pthread_mutex_lock(&file_mutex); /* closing any descriptor ends the process's lock */
    struct stat info;
    const int file = open_record(path, &info);
    if (file >= 0) close(file);
    pthread_mutex_unlock(&file_mutex);
    if (file < 0) return QC_ERROR_SYSTEM;

    char *draft_path;
    w->path = realpath(path, NULL);
    if (!w->path || asprintf(&draft_path, "%s.qcoll-draft", w->path) < 0)
        return qc_fail_errno("find its folder");
    w->draft_path = draft_path;
    char *name = strrchr(draft_path, '/') + 1;
    const char first = *name;
    *name = '\0';
    const int denied = faccessat(AT_FDCWD, draft_path, W_OK, AT_EACCESS);
    *name = first;
    return denied ? qc_fail_errno("write in its folder") : QC_OK;
}

/* ---- The thread ---- */

static void *keep_up_to_date(void *argument) {
    writer *w = argument;
    uint64_t written_ns = 0;
    for (bool stops = false; !stops;) {
        qc_sleep_while(&w->stops, false, &w->sleepers, PERIOD_MS * QC_MILLISECOND_NS);
        stops = atomic_load(&w->stops);
        const uint64_t last_ns = qc_counter_get(&w->comm->recorder->last_ns);
        if (last_ns && (stops || last_ns != written_ns) && update(w)) written_ns = last_ns;
    }
    return NULL;
}

/* Stops one writer, or all, after a last update. */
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

__attribute__((destructor)) static void stop_all(void) {
    stop(NULL);
}

static void forget_parents_writers(void) {
    running = NULL;
    pthread_mutex_init(&running_mutex, NULL);
    pthread_mutex_init(&file_mutex, NULL);
}

static void watch_forks(void) {
    pthread_atfork(NULL, NULL, forget_parents_writers);
}

qc_status qc_record_writer_start(qc_comm *comm, const char *path) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static atomic_uint made;
    pthread_once(&once, watch_forks);
    writer *w = comm->recorder->writer = calloc(1, sizeof *w);
    if (!w) return qc_fail_errno("allocate its writer");
    *w = (writer){comm, .started = time(NULL), .process = qc_process_identity()};
    snprintf(w->heading, sizeof w->heading, "communicator id=%" PRIx64 "-%u ", w->process,
             atomic_fetch_add(&made, 1));
    const qc_status status = find_paths(w, path);
    if (status) return status;

    /* It takes none of the program's signals, nor SIGXFSZ for a file over the limit. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int error = pthread_create(&w->thread, NULL, keep_up_to_date, w);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = error;
    if (error) return qc_fail_errno("start its writer");

    pthread_mutex_lock(&running_mutex);
    w->next = running;
    running = w;
    pthread_mutex_unlock(&running_mutex);
    return QC_OK;
}

void qc_record_writer_stop(writer *w, bool inherited) {
    if (!inherited) stop(w);
    free(w->path);
    free(w->draft_path);
    free(w);
}
