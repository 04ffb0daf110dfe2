#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/units.h"

enum { MAX_JSON_DEPTH = 64 };

char *read_text_file(const char *path, size_t limit_bytes, size_t *bytes, problem *why) {
    FILE *file = fopen(path, "rbe");
    if (!file) {
        problem_set(why, "%s: %s", path, strerror(errno));
        return NULL;
    }
    char *text = NULL;
    size_t size = 0, capacity = 0;
    while (size == capacity && size <= limit_bytes) {
        capacity = capacity ? 2 * capacity : 1 << 16;
        if (capacity > limit_bytes) capacity = limit_bytes + 1;
        text = reallocate(text, capacity + 1, 1);
        size += fread(text + size, 1, capacity - size, file);
    }
    const int error = ferror(file) ? errno : 0;
    fclose(file);
    text[size] = '\0';

    if (error) {
        problem_set(why, "%s: %s", path, strerror(error));
    } else if (size > limit_bytes) {
        problem_set(why, "%s: larger than the limit of %s", path,
                    show_bytes((double)limit_bytes).text);
    } else if (!strncmp(text, "\xFF\xFE", 2) || !strncmp(text, "\xFE\xFF", 2)) {
        problem_set(why, "%s: this is UTF-16; save it as UTF-8", path);
    } else {
        const size_t mark = strncmp(text, "\xEF\xBB\xBF", 3) ? 0 : 3;
        *bytes = size - mark;
        return memmove(text, text + mark, *bytes + 1);
    }
    free(text);
    return NULL;
}

json_object *parse_json(const char *text, size_t bytes, problem *why) {
    json_tokener *tokener = json_tokener_new_ex(MAX_JSON_DEPTH);
    if (!tokener || bytes > INT_MAX) {
        if (tokener) json_tokener_free(tokener);
        problem_set(why, "too large to parse");
        return NULL;
    }
    json_object *value = json_tokener_parse_ex(tokener, text, (int)bytes);
    const enum json_tokener_error error = json_tokener_get_error(tokener);
    const size_t end = json_tokener_get_parse_end(tokener);
    json_tokener_free(tokener);
    if (value && end == bytes) return value;

    size_t line = 1;
    for (size_t i = 0; i < end && i < bytes; i++)
        line += text[i] == '\n';
    const char *cause = value                            ? "more text follows the value"
                        : !bytes                         ? "it is empty"
                        : error == json_tokener_success  ? "it holds only null"
                        : error == json_tokener_continue ? "it is cut short"
                                                         : json_tokener_error_desc(error);
    problem_set(why, "line %zu: not valid JSON: %s", line, cause);
    json_object_put(value);
    return NULL;
}

json_object *read_json_file(const char *path, size_t limit_bytes, problem *why) {
    size_t bytes;
    char *text = read_text_file(path, limit_bytes, &bytes, why);
    if (!text) return NULL;
    json_object *value = parse_json(text, bytes, why);
    if (!value) problem_set(why, "%s: %s", path, why->text);
    free(text);
    return value;
}

static mode_t new_file_mode(void) {
    const mode_t mask = umask(022);
    umask(mask);
    return 0666 & ~mask;
}

static bool is_special(const struct stat *status) {
    return !S_ISREG(status->st_mode) && !S_ISDIR(status->st_mode);
}

bool atomic_file_open(atomic_file *file, const char *path, problem *why) {
    *file = (atomic_file){0};
    struct stat status;
    const bool exists = stat(path, &status) == 0;
    if (exists && !S_ISREG(status.st_mode)) {
        file->path = text_printf("%s", path);
        file->stream = fopen(path, "wbe");
    } else if (*path) {
        /* Through a symbolic link, replace what it points to. */
        file->path = exists ? realpath(path, NULL) : NULL;
        if (!file->path) file->path = text_printf("%s", path);
        file->temporary = text_printf("%s.XXXXXX", file->path);
        const int descriptor = mkostemp(file->temporary, O_CLOEXEC);
        if (descriptor >= 0) {
            fchmod(descriptor, exists ? status.st_mode & 0777 : new_file_mode());
            file->stream = fdopen(descriptor, "wb");
        }
    }
    if (file->stream) return true;
    problem_set(why, "cannot write '%s': %s", path, strerror(errno));
    atomic_file_discard(file);
    return false;
}

bool atomic_file_commit(atomic_file *file, problem *why) {
    const bool done = fflush(file->stream) == 0 && !ferror(file->stream) &&
                      (!file->temporary || (fsync(fileno(file->stream)) == 0 &&
                                            rename(file->temporary, file->path) == 0));
    if (done) {
        free(file->temporary);
        file->temporary = NULL;
    } else {
        problem_set(why, "cannot write '%s': %s", file->path, strerror(errno));
    }
    atomic_file_discard(file);
    return done;
}

void atomic_file_discard(atomic_file *file) {
    if (file->stream) fclose(file->stream);
    if (file->stream && file->temporary) unlink(file->temporary);
    free(file->path);
    free(file->temporary);
    *file = (atomic_file){0};
}

bool can_write_file(const char *path, problem *why) {
    struct stat status;
    if (stat(path, &status) == 0 && is_special(&status)) return true; /* opening a pipe blocks */
    atomic_file file;
    if (!atomic_file_open(&file, path, why)) return false;
    atomic_file_discard(&file);
    return true;
}
