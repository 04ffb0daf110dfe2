/* Loads a user's kernel from a shared object, and wraps it so that it is called in the same way as
 * qcoll's own kernels. */
#include "cases/user_kernels.h"

#include <dlfcn.h>
#include <errno.h>
#include <fenv.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cases/axes.h"
#include "cases/operands.h"

static bool open_library(const char *path, void **library, problem *why) {
    struct stat file;
    if (stat(path, &file))
        return fail(why, "%s%s", strerror(errno),
                    *path == '/' ? ""
                                 : " (a path starts at the current folder, and a comma ends it)");
    if (!S_ISREG(file.st_mode)) return fail(why, "it is not a file");
    /* Resolve symbolic links, so that $ORIGIN in the kernel's rpath is the real file's folder. */
    AUTO_FREE char *target = realpath(path, NULL);
    if (!target) return fail(why, "%s", strerror(errno));
    *library = dlopen(target, RTLD_NOW | RTLD_LOCAL);
    /* Reset the floating-point mode, since loading a file that was linked with -ffast-math turns on
     * flush-to-zero. */
    fesetenv(FE_DFL_ENV);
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

/* Redirects stdout to stderr, so that a kernel's printing cannot end up in a result file on stdout.
 * This runs in a forked child, so it first drops the text that the parent had buffered. That text
 * would otherwise be printed twice. */
static void divert_output(void) {
    __fpurge(stdout);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    setvbuf(stdout, NULL, _IONBF, 0);
}

static const qc_kernel *load(case_impl impl, problem *why) {
    static const qc_kernel *loaded[IMPL_COUNT];
    if (loaded[impl]) return loaded[impl];
    divert_output();
    void *library;
    if (!open_library(impls[impl].path, &library, why)) return NULL;
    const qc_kernel *kernel = dlsym(library, "qcoll_kernel");
    return loaded[impl] = is_usable(kernel, why) ? kernel : NULL;
}

bool user_kernel_read_params(case_impl impl, param_list *list, problem *why) {
    const qc_kernel *kernel = load(impl, why);
    if (!kernel) return false;
    for (const qc_kernel_param *param = kernel->params; param && param->name; param++)
        if (!param_list_add(list, param->name, param->values ? param->values : "", why))
            return false;
    return true;
}

/* ---- The callbacks in loaded_impl ---- */

/* The kernel, and the arguments that stay the same for all calls of the current case. A global is
 * safe here, since a process that loads kernels runs only one rank. */
static struct {
    const qc_kernel *kernel;
    qc_kernel_call call;
    int64_t params[MAX_KERNEL_PARAMS];
} prepared;

static void apply(const qc_kernels *kernels, const operands *o, tensor out, const qc_source *in,
                  size_t elements, unsigned hints) {
    (void)kernels, (void)hints;
    qc_kernel_input inputs[QC_MAX_RANKS];
    for (int i = 0; i < o->sources; i++)
        inputs[i] = (qc_kernel_input){in[i].data, is_quantized(o->input) ? in[i].scales : NULL};
    qc_kernel_call call = prepared.call;
    call.elements = elements;
    call.inputs = inputs;
    call.output = out.data;
    call.output_scales = is_quantized(o->output) ? out.scales : NULL;
    prepared.kernel->run(&call);
}

static apply_fn *prepare(const bench_case *c, problem *why) {
    const param_list *declared = impls[c->impl].params;
    for (size_t i = 0; i < declared->count; i++)
        prepared.params[i] = case_axis_number(c, declared->items[i].which);
    const operands o = operands_of(c);
    /* Look up qcoll's own kernels only to resolve `--isa auto`. `own` is NULL if the CPU lacks
     * c->isa, which is possible in a dry run. */
    const qc_kernels *own = qc_kernels_for(c->isa);
    prepared.call = (qc_kernel_call){
        .op = o.op->kernel_op,
        .input_type = qc_encodings[o.input].type,
        .output_type = qc_encodings[o.output].type,
        .format = c->format,
        .isa = own ? own->isa : c->isa,
        .input_count = o.sources,
        .params = prepared.params,
    };
    prepared.kernel = load(c->impl, why);
    return prepared.kernel ? apply : NULL;
}

/* Says whether the user's kernel accepts the call. Returns true if the kernel's file fails to load,
 * so that the case runs and reports that error. */
static bool accepts(const bench_case *c, size_t elements) {
    if (!prepare(c, &(problem){0})) return true;
    qc_kernel_call call = prepared.call;
    call.elements = elements;
    return elements && prepared.kernel->accepts(&call);
}

const impl_info loaded_impl = {
    .has_op = is_kernel_op,
    .accepts = accepts,
    .prepare = prepare,
    .is_contained = true,
    .is_loaded = true,
    .ignores_hints = true,
};
