#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LINKS = 40 };

/* Unless a comment says otherwise, a function here that returns an int returns 0 or an errno. */

typedef struct target {
    int descriptor;      /* the open descriptor that the path names, or -1 */
    char path[PATH_MAX]; /* the path after following symbolic links; the file may not exist */
    bool exists;
    bool is_stream; /* a descriptor, pipe or device, which is appended to and never replaced */
    struct stat status;
} target;

static void folder_of(const char *path, char folder[PATH_MAX]) {
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    snprintf(folder, PATH_MAX, "%s", dirname(copy));
}

/* Returns whether t->path has the form /proc/PID/fd/N, as the targets of /dev/stdout and /dev/fd/N
 * do. If it exists and PID is this process, also sets t->descriptor to N. Writing through N
 * continues at its current offset, whereas reopening the path would start at offset 0. */
static bool names_descriptor(target *t) {
    char folder[PATH_MAX], real[PATH_MAX], own[PATH_MAX];
    folder_of(t->path, folder);
    if (!realpath(folder, real) || strncmp(real, "/proc/", 6) != 0 ||
        strcmp(strrchr(real, '/'), "/fd") != 0)
        return false;
    if (t->exists && realpath("/proc/self/fd", own) && !strcmp(real, own))
        t->descriptor = (int)strtol(basename(t->path), NULL, 10);
    return true;
}

static int follow_links(target *t) {
    for (int links = 0; links < MAX_LINKS; links++) {
        if (names_descriptor(t)) {
            t->is_stream = true;
            return t->exists ? 0 : EBADF;
        }
        char link[PATH_MAX], folder[PATH_MAX];
        const ssize_t length = readlink(t->path, link, sizeof link - 1);
        if (length < 0) return 0;
        link[length] = '\0';
        folder_of(t->path, folder);
        if (*link == '/')
            memcpy(t->path, link, (size_t)length + 1);
        else if (snprintf(t->path, PATH_MAX, "%s/%s", folder, link) >= PATH_MAX)
            return ENAMETOOLONG;
    }
    return ELOOP;
}

static bool is_standard_output(const struct stat *file) {
    struct stat own;
    return !fstat(STDOUT_FILENO, &own) && own.st_dev == file->st_dev &&
           own.st_ino == file->st_ino && (S_ISREG(own.st_mode) || S_ISFIFO(own.st_mode));
}

static int find_target(const char *path, target *t) {
    *t = (target){.descriptor = STDOUT_FILENO, .is_stream = true};
    if (!strcmp(path, "-")) return 0;
    t->descriptor = -1;
    t->exists = stat(path, &t->status) == 0;
    if (!*path || (!t->exists && errno != ENOENT)) return errno;
    if (t->exists && S_ISDIR(t->status.st_mode)) return EISDIR;
    t->is_stream = t->exists && !S_ISREG(t->status.st_mode);
    snprintf(t->path, sizeof t->path, "%s", path);
    const int error = follow_links(t);
    if (error) return error;
    if (t->path[strlen(t->path) - 1] == '/') return EISDIR;
    if (t->exists && is_standard_output(&t->status)) t->descriptor = STDOUT_FILENO;
    t->is_stream |= t->descriptor >= 0;
    return 0;
}

/* Creates a temporary file beside the target. Returns its descriptor, or -1 with errno set. */
static int make_temporary(const target *t, char name[PATH_MAX + 16]) {
    folder_of(t->path, name);
    memcpy(name + strlen(name), "/.qcoll-XXXXXX", sizeof "/.qcoll-XXXXXX");
    return mkostemp(name, O_CLOEXEC);
}

/* ---- Checking before the work starts ---- */

static int probe_descriptor(int descriptor) {
    struct pollfd pipe = {.fd = descriptor};
    if ((fcntl(descriptor, F_GETFL) & O_ACCMODE) == O_RDONLY) return EBADF;
    return poll(&pipe, 1, 0) > 0 ? (pipe.revents & POLLNVAL ? EBADF : EPIPE) : 0;
}

static int probe_by_writing(int descriptor, size_t bytes) {
    if (descriptor < 0) return errno;
    const int error = write(descriptor, "\n", bytes) < 0 ? errno : 0;
    return close(descriptor) && !error ? errno : error;
}

static int probe(const target *t) {
    if (t->descriptor >= 0) return probe_descriptor(t->descriptor);
    if (t->exists && access(t->path, W_OK)) return errno;
    /* Assume that a named pipe is writable, since opening it would wait for a reader. */
    if (t->exists && S_ISFIFO(t->status.st_mode)) return 0;
    if (t->is_stream) return probe_by_writing(open(t->path, O_WRONLY | O_NOCTTY | O_CLOEXEC), 0);

    char name[PATH_MAX + 16];
    const int temporary = make_temporary(t, name);
    if (temporary < 0) return t->exists && errno != ENOSPC ? 0 : errno;
    unlink(name);
    return probe_by_writing(temporary, 1);
}

bool output_can_be_written(const char *path, problem *why) {
    target t;
    int error = find_target(path, &t);
    if (!error) error = probe(&t);
    return !error || fail(why, "cannot write '%s': %s", path, strerror(error));
}

bool output_would_replace(const char *path) {
    target t;
    return !find_target(path, &t) && t.exists && !t.is_stream && t.status.st_size;
}

bool output_is_stream(const char *path) {
    target t;
    return !find_target(path, &t) && t.is_stream;
}

/* ---- Saving ---- */

/* Prints the output to a descriptor, and closes the descriptor. A caller may pass the -1 of a
 * failed open(), and then gets that call's errno back. */
static int print_to(int descriptor, const output *out, bool sync) {
    FILE *stream = descriptor < 0 ? NULL : fdopen(descriptor, "wb");
    if (!stream) return errno;
    errno = EIO;
    out->print(stream, out->context);
    const int error = fflush(stream) || ferror(stream) || (sync && fsync(descriptor)) ? errno : 0;
    return fclose(stream) && !error ? errno : error;
}

static int add_to_stream(const target *t, const output *out) {
    if (t->descriptor < 0)
        return print_to(open(t->path, O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC), out, false);
    fflush(stdout);
    const int error = print_to(dup(t->descriptor), out, false);
    if (t->descriptor == STDOUT_FILENO) dup2(STDERR_FILENO, STDOUT_FILENO);
    return error;
}

/* Reserves disk space for `bytes`, and restores the file's length if that fails. Also calls
 * fsync(), since a network file system may not report a full disk until then. */
static int reserve(int file, off_t bytes) {
    const off_t old_bytes = lseek(file, 0, SEEK_END);
    int error = bytes ? posix_fallocate(file, 0, bytes) : 0;
    if (!error && fsync(file)) error = errno;
    return error && ftruncate(file, old_bytes) ? errno : error;
}

/* Rewrites in place a file that cannot be replaced, such as a mount point or one in a read-only
 * folder. The room is reserved first, so that a full disk leaves the old contents intact. */
static int overwrite(const target *t, const output *out) {
    char *text;
    size_t bytes;
    FILE *memory = open_memstream(&text, &bytes);
    if (!memory) return errno;
    out->print(memory, out->context);
    int error = ferror(memory) ? ENOMEM : 0;
    if (fclose(memory)) error = ENOMEM;

    const int file = error ? -1 : open(t->path, O_RDWR | O_CLOEXEC);
    if (!error && file < 0) error = errno;
    if (!error) error = reserve(file, (off_t)bytes);
    for (size_t done = 0; !error && done < bytes;) {
        const ssize_t written = pwrite(file, text + done, bytes - done, (off_t)done);
        if (written < 0) error = errno;
        done += (size_t)written;
    }
    if (!error && (ftruncate(file, (off_t)bytes) || fsync(file))) error = errno;
    if (file >= 0) close(file);
    free(text);
    return error;
}

static mode_t new_file_mode(void) {
    const mode_t mask = umask(022);
    umask(mask);
    return 0666 & ~mask;
}

static int replace(const target *t, const output *out) {
    char name[PATH_MAX + 16];
    const int temporary = make_temporary(t, name);
    if (temporary < 0) return t->exists && errno != ENOSPC ? overwrite(t, out) : errno;
    fchmod(temporary, t->exists ? t->status.st_mode & 0777 : new_file_mode());
    int error = print_to(temporary, out, true);
    if (!error && rename(name, t->path) == 0) return 0;
    if (!error) error = t->exists ? overwrite(t, out) : errno;
    unlink(name);
    return error;
}

static int save_as(const char *path, const output *out) {
    target t;
    int error = find_target(path, &t);
    if (error || t.is_stream) return error ? error : add_to_stream(&t, out);

    sigset_t all, before; /* block signals, so that Ctrl-C cannot leave half a file */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    error = replace(&t, out);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

static char *path_for(const output *out) {
    char *path = text_printf("%s", out->path);
    for (int number = 1; out->cut_short && output_would_replace(path); number++) {
        free(path);
        path = text_printf(number == 1 ? "%s.partial" : "%s.partial%d", out->path, number);
    }
    return path;
}

static void rescue(const output *out, problem *why) {
    const char *slash = strrchr(out->path, '/'), *suffix = strrchr(slash ? slash : out->path, '.');
    AUTO_FREE char *path =
        new_result_path(suffix && strlen(suffix) < 32 ? suffix : "", &(problem){0});
    if (path && !save_as(path, out)) problem_set(why, "%s; saved to %s instead", why->text, path);
}

char *output_save(const output *out, problem *why) {
    char *path = path_for(out);
    const int error = save_as(path, out);
    if (!error) return path;
    problem_set(why, "cannot write '%s': %s", path, strerror(error));
    if (out->measured) rescue(out, why);
    free(path);
    return NULL;
}
