#include "collective/record_file.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "platform/sizes.h"
#include "platform/wait.h"

enum { LOCK_PATIENCE_MS = 5000, PAGE_BYTES = 4096 };

static const char first_line[] = "qcoll-record 1";
_Static_assert(QC_RECORD_VERSION == 1, "first_line has the version");

/* ---- Taking turns ---- */

/* A lock on a file keeps out other processes only, so the threads of this one take a mutex too. */
static pthread_mutex_t file_mutex = PTHREAD_MUTEX_INITIALIZER;

static void reset_mutex(void) {
    pthread_mutex_init(&file_mutex, NULL);
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, reset_mutex);
}

/* Locks the file against other processes. If the file system has no locks, it still succeeds. */
static qc_status lock(int file) {
    qc_timeout timeout = qc_timeout_start(LOCK_PATIENCE_MS * QC_MILLISECOND_NS);
    while (fcntl(file, F_SETLK, &(struct flock){.l_type = F_WRLCK}) &&
           (errno == EAGAIN || errno == EACCES)) {
        if (qc_timeout_left_ns(&timeout) <= 0)
            return qc_fail(QC_ERROR_SYSTEM, "another process keeps it locked");
        qc_pause_ns(QC_MILLISECOND_NS);
    }
    return QC_OK;
}

/* Opens and locks the file. stdio is avoided, since a forked child would flush its copy of the
 * buffer and so write the text twice. */
static qc_status open_locked(const char *path, int *file) {
    struct stat info;
    *file = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0666);
    if (*file < 0 || fstat(*file, &info)) return qc_fail_errno("open it");
    if (!S_ISREG(info.st_mode)) return qc_fail(QC_ERROR_SYSTEM, "it is not a regular file");
    if (lock(*file)) return QC_ERROR_SYSTEM;

    char start[sizeof first_line] = "";
    if (pread(*file, start, sizeof start, 0) &&
        (memcmp(start, first_line, sizeof start - 1) != 0 || start[sizeof start - 1] > ' '))
        return qc_fail(QC_ERROR_SYSTEM, "it is there already, and does not start with '%s'",
                       first_line);
    return QC_OK;
}

/* ---- Bytes ---- */

static bool write_at(int file, const char *text, size_t bytes, off_t offset) {
    for (ssize_t done; bytes; text += done, bytes -= (size_t)done, offset += done)
        if ((done = pwrite(file, text, bytes, offset)) < 0) return false;
    return true;
}

/* Overwrites outdated text with spaces, from `end` back to `start`. The text's last line, "end", is
 * thus erased first. If the process is killed midway, readers skip the rest for lack of that
 * line. */
static bool blank(int file, off_t start, off_t end) {
    char spaces[PAGE_BYTES];
    memset(spaces, ' ', sizeof spaces);
    for (off_t page; end > start; end = page) {
        page = (end - 1) / PAGE_BYTES * PAGE_BYTES;
        if (page < start) page = start;
        if (!write_at(file, spaces, (size_t)(end - page), page)) return false;
    }
    return true;
}

/* ---- Sections ---- */

static off_t text_offset(const qc_section *section) {
    return section->start + section->half * section->half_bytes;
}

/* Returns whether the file still holds the section's text; the user may have edited the file. */
static bool is_intact(const qc_section *section, int file) {
    const size_t bytes = section->text ? strlen(section->text) : 0;
    char *found = bytes ? malloc(bytes) : NULL;
    const bool same = found && pread(file, found, bytes, text_offset(section)) == (ssize_t)bytes &&
                      !memcmp(found, section->text, bytes);
    free(found);
    return same;
}

/* Appends room for a section, one communicator's part of the file. The room is two halves that take
 * turns holding the section's text. Each half starts as a line of `half_bytes` filled with
 * spaces. */
static qc_status make_room(qc_section *section, int file, size_t half_bytes) {
    const off_t old_end = lseek(file, 0, SEEK_END);
    const size_t lead_bytes = (old_end ? 0 : strlen(first_line)) + 1;
    const size_t bytes = lead_bytes + 2 * half_bytes;
    struct rlimit own; /* writing past the limit on file sizes would raise SIGXFSZ */
    getrlimit(RLIMIT_FSIZE, &own);
    const size_t limit = qc_min(own.rlim_cur, QC_RECORD_MAX_BYTES);
    if ((size_t)old_end + bytes > limit)
        return qc_fail(QC_ERROR_MEMORY, "it would pass the limit of %zu KiB", limit >> 10);
    char *room = malloc(bytes);
    if (!room) return qc_fail_errno("allocate its text");
    memset(room, ' ', bytes);
    memcpy(room, first_line, lead_bytes - 1);
    room[lead_bytes - 1] = room[lead_bytes - 1 + half_bytes] = room[bytes - 1] = '\n';
    const qc_status status = write_at(file, room, bytes, old_end) ? QC_OK : qc_fail_errno("write");
    free(room);
    if (status) return ftruncate(file, old_end) ? qc_fail_errno("write") : status;

    section->start = old_end + (off_t)lead_bytes;
    section->half_bytes = (off_t)half_bytes;
    section->half = 0;
    return QC_OK;
}

static qc_status replace_text(qc_section *section, int file, const char *text, size_t room_bytes) {
    const size_t bytes = strlen(text);
    const bool has_old = is_intact(section, file);
    qc_section next = *section;
    next.half = !section->half;
    const bool fits = has_old && (off_t)bytes < section->half_bytes;
    if (!fits && make_room(&next, file, room_bytes)) return QC_ERROR_MEMORY;

    next.text = strdup(text);
    if (!next.text || !write_at(file, text, bytes, text_offset(&next))) {
        free(next.text);
        return qc_fail_errno("write");
    }
    const off_t old = text_offset(section);
    const bool blanked = !has_old || blank(file, old, old + (off_t)strlen(section->text));
    free(section->text);
    *section = next;
    return blanked ? QC_OK : qc_fail_errno("write");
}

static qc_status trim(qc_section *section, int file) {
    if (lseek(file, 0, SEEK_END) != section->start + 2 * section->half_bytes) return QC_OK;
    const size_t bytes = strlen(section->text);
    if (section->half && !write_at(file, section->text, bytes, section->start))
        return qc_fail_errno("write");
    return ftruncate(file, section->start + (off_t)bytes) ? qc_fail_errno("write") : QC_OK;
}

static qc_status update(qc_section *section, const char *path, const char *text, size_t room_bytes,
                        bool is_last) {
    pthread_mutex_lock(&file_mutex);
    int file;
    qc_status status = open_locked(path, &file);
    if (!status) status = replace_text(section, file, text, room_bytes);
    if (!status && is_last) status = trim(section, file);
    if (file >= 0 && close(file) && !status) status = qc_fail_errno("write");
    pthread_mutex_unlock(&file_mutex);
    return status;
}

qc_status qc_section_open(qc_section *section, const char *path, const char *text,
                          size_t reserved_bytes) {
    const qc_status status = update(section, path, text, reserved_bytes + 1, false);
    if (status) return status;
    section->path = realpath(path, NULL); /* the program may change its working directory */
    return section->path ? QC_OK : qc_fail_errno("find its folder");
}

qc_status qc_section_write(qc_section *section, const char *text, bool is_last) {
    /* Text that outgrows its room moves to the end of the file, and leaves a gap. To make that
     * rare, ask for twice the text's length, except in the last update. */
    return update(section, section->path, text, (is_last ? 1 : 2) * strlen(text) + 1, is_last);
}

void qc_section_free(qc_section *section) {
    free(section->path);
    free(section->text);
}
