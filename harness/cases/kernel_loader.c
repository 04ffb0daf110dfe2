#include "cases/baselines/kernel_file.h"

#include <dlfcn.h>
#include <errno.h>
#include <fenv.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static bool open_library(const char *path, void **library, problem *why) {
    struct stat file;
    if (stat(path, &file))
        return fail(why, "%s%s", strerror(errno),
                    *path == '/' ? ""
                                 : " (a path starts at the current folder, and a comma ends it)");
    if (!S_ISREG(file.st_mode)) return fail(why, "it is not a file");
    /* The kernel's $ORIGIN must be its own folder, and not that of a link to it. */
    AUTO_FREE char *target = realpath(path, NULL);
    if (!target) return fail(why, "%s", strerror(errno));
    *library = dlopen(target, RTLD_NOW | RTLD_LOCAL);
    fesetenv(FE_DFL_ENV); /* a file linked with -ffast-math turns on flush-to-zero as it loads */
    if (*library) return true;
    const char *error = dlerror();
    const size_t length = strlen(target);
    if (!strncmp(error, target, length) && error[length] == ':') error += length + 2;
    return fail(why, "%s; a kernel is a shared object, as from cc -shared -fPIC", error);
}

static bool is_usable(const qc_kernel *kernel, problem *why) {
    if (!kernel)
        return fail(why,
                    "it does not export qcoll_kernel; include <qcoll/kernel.h> and define that");
    if (kernel->version > QC_KERNEL_VERSION)
        return fail(why,
                    "it is of kernel version %d, and this qcoll runs up to %d; build it with "
                    "this qcoll's header",
                    kernel->version, QC_KERNEL_VERSION);
    if (kernel->version < 1) return fail(why, "qcoll_kernel.version must be QC_KERNEL_VERSION");
    return (kernel->accepts && kernel->run) || fail(why, "qcoll_kernel needs both accepts and run");
}

const qc_kernel *kernel_file_load(const char *path, problem *why) {
    void *library;
    if (!open_library(path, &library, why)) return NULL;
    const qc_kernel *kernel = dlsym(library, "qcoll_kernel");
    return is_usable(kernel, why) ? kernel : NULL;
}
