#include "base/output.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* Returns results/local in the writable qcoll checkout that contains `start`, or else NULL. */
static char *folder_in_checkout(const char *start) {
    char *folder = realpath(start, NULL), *results = NULL;
    while (folder && *folder && !results) {
        AUTO_FREE char *landmark = text_printf("%s/kernels/include/qcoll/qcoll.h", folder);
        if (access(landmark, F_OK) == 0 && access(folder, W_OK) == 0)
            results = text_printf("%s/results/local", folder);
        *strrchr(folder, '/') = '\0';
    }
    free(folder);
    return results;
}

char *results_folder(void) {
    const char *chosen = getenv("QCOLL_RESULTS");
    if (chosen && *chosen) return text_printf("%s", chosen);
    char *local = folder_in_checkout(".");
    if (!local) local = folder_in_checkout("/proc/self/exe");
    if (local) return local;
    const char *data = getenv("XDG_DATA_HOME"), *home = getenv("HOME");
    if (data && *data == '/') return text_printf("%s/qcoll/results", data);
    return home && *home ? text_printf("%s/.local/share/qcoll/results", home) : text_printf(".");
}

static bool make_folder(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0777); /* ignore errors, since the last mkdir() fails if a parent is missing */
        *slash = '/';
    }
    return mkdir(path, 0777) == 0 || errno == EEXIST;
}

char *new_result_path(const char *suffix, problem *why) {
    AUTO_FREE char *folder = results_folder();
    if (!make_folder(folder)) {
        problem_set(why, "cannot make the folder '%s': %s; name a file with -o", folder,
                    strerror(errno));
        return NULL;
    }
    char date[32];
    const time_t now = time(NULL);
    strftime(date, sizeof date, "%Y-%m-%d_%H%M%S", localtime_r(&now, &(struct tm){0}));
    /* The process id keeps the names distinct if two runs save in the same second. */
    for (long tag = getpid();; tag++) {
        char *path = text_printf("%s/%s_%ld%s", folder, date, tag, suffix);
        if (access(path, F_OK) != 0) return path;
        free(path);
    }
}
