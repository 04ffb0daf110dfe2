#include <dirent.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/output.h"
#include "commands/compare/compare.h"

typedef struct saved_file {
    char *path;
    double written_seconds;
} saved_file;

static int newest_first(const void *first, const void *second) {
    const saved_file *a = first, *b = second;
    if (a->written_seconds == b->written_seconds) return strverscmp(b->path, a->path);
    return a->written_seconds < b->written_seconds ? 1 : -1;
}

static saved_file *list_results(const char *folder, size_t *count) {
    *count = 0;
    DIR *listing = opendir(folder);
    if (!listing) return NULL;
    saved_file *saved = NULL;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        const char *suffix = strrchr(entry->d_name, '.');
        if (!suffix || strcmp(suffix, ".json") != 0) continue;
        AUTO_FREE char *path = text_printf("%s/%s", folder, entry->d_name);
        struct stat status;
        if (lstat(path, &status) != 0 || !S_ISREG(status.st_mode)) continue;
        const double written =
            (double)status.st_mtim.tv_sec + 1e-9 * (double)status.st_mtim.tv_nsec;
        APPEND(saved, *count) = (saved_file){text_printf("%s", path), written};
    }
    closedir(listing);
    if (saved) qsort(saved, *count, sizeof *saved, newest_first);
    return saved;
}

/* Reads a file, and counts it in `found` if this host wrote it. An unreadable file is an error if
 * its name starts with a date, as a sweep's results do. Skipping it would compare older runs than
 * the user expects. */
static bool read_if_ours(const char *path, result_file *file, size_t *found, problem *why) {
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    const bool readable = result_file_read(path, file, why);
    if (!readable && strptime(strrchr(path, '/') + 1, "%Y-%m-%d_", &(struct tm){0}))
        return fail(why, "%s; remove it, or name two files", why->text);
    if (!readable) say("passing over %s", why->text);
    const char *written_on = readable ? result_file_context(file, "host_name") : NULL;
    if (written_on && !strcmp(written_on, host))
        ++*found;
    else
        result_file_free(file);
    return true;
}

bool read_previous_results(result_file files[2], problem *why) {
    AUTO_FREE char *folder = results_folder();
    size_t count, found = 0;
    AUTO_FREE saved_file *saved = list_results(folder, &count);
    bool sound = true;
    for (size_t i = 0; i < count; i++) {
        if (sound && found < 2) sound = read_if_ours(saved[i].path, &files[1 - found], &found, why);
        free(saved[i].path);
    }
    if (!sound) return false;
    if (found == 2)
        say("comparing %s with the newer %s", files[0].path, files[1].path);
    else
        problem_set(why,
                    "--previous needs two results of this host in %s, and there %s; "
                    "`qcoll sweep` saves one there when it has no -o",
                    folder, found ? "is one" : "are none");
    return found == 2;
}
