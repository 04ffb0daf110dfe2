#include "runner/guarded.h"

#include <errno.h>
#include <fenv.h>
#include <float.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>

#include "base/units.h"
#include "runner/user_kernel.h"

/* Whole pages, of any size that Linux has. */
enum { GUARD_PAGES_BYTES = 64 << 10 };

/* The arrays are each input's data and scales, and then the output's. */
typedef struct array {
    uint8_t **start;
    size_t bytes;
    bool is_input;
} array;

static array array_at(buffers *at, const operands *o, size_t index) {
    const bool is_input = index / 2 < (size_t)o->sources;
    tensor *t = is_input ? &at->inputs[index / 2] : &at->output;
    const qc_encoding encoding = is_input ? o->input : o->output;
    if (index % 2)
        return (array){&t->scales, qc_scale_bytes(encoding, o->group, o->elements), is_input};
    return (array){&t->data, qc_data_bytes(encoding, o->elements), is_input};
}

static bool protect(const guarded_buffers *g, size_t index, array a, int access, problem *why) {
    return !mprotect(g->mapping + index * g->array_bytes + GUARD_PAGES_BYTES,
                     qc_round_up(a.bytes, GUARD_PAGES_BYTES), access) ||
           fail(why, "cannot set up guard pages: %s", strerror(errno));
}

bool guarded_create(guarded_buffers *g, const operands *o, guarded_end end, problem *why) {
    *g = (guarded_buffers){
        .array_bytes = qc_round_up(o->elements * sizeof(float), GUARD_PAGES_BYTES) +
                       (size_t)2 * GUARD_PAGES_BYTES,
        .arrays = 2 * ((size_t)o->sources + 1),
    };
    void *mapping =
        mmap(NULL, g->arrays * g->array_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED) return fail(why, "cannot map guard pages: %s", strerror(errno));
    g->mapping = mapping;
    for (size_t i = 0; i < g->arrays; i++) {
        const array a = array_at(&g->at, o, i);
        const size_t slack = qc_round_up(a.bytes, GUARD_PAGES_BYTES) - a.bytes;
        *a.start = g->mapping + i * g->array_bytes + GUARD_PAGES_BYTES + (end == GUARD_END) * slack;
        if (!protect(g, i, a, PROT_READ | PROT_WRITE, why)) return false;
    }
    return true;
}

void guarded_free(guarded_buffers *g) {
    if (g->mapping) munmap(g->mapping, g->arrays * g->array_bytes);
}

/* ---- Faults ---- */

static _Thread_local sigjmp_buf *recovery;
static siginfo_t fault;

static void on_fault(int number, siginfo_t *info, void *context) {
    (void)context;
    fault = *info;
    if (recovery) siglongjmp(*recovery, 1);
    signal(number, SIG_DFL);
    raise(number);
}

static bool survives_call(const guarded_buffers *g, const user_call *user, const operands *o) {
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};
    const struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        sigaction(faults[i], &action, NULL);
    sigjmp_buf here;
    if (sigsetjmp(here, 1)) {
        recovery = NULL;
        return false;
    }
    recovery = &here;
    user_call_run(user, o, &g->at, 0, o->elements);
    recovery = NULL;
    return true;
}

static bool explain_access(const guarded_buffers *g, const operands *o, size_t index,
                           problem *why) {
    buffers at = g->at;
    const array a = array_at(&at, o, index);
    AUTO_FREE char *name =
        a.is_input ? text_printf("inputs[%zu].%s", index / 2, index % 2 ? "scales" : "data")
                   : text_printf("%s", index % 2 ? "output_scales" : "output");
    const ptrdiff_t offset = (uint8_t *)fault.si_addr - *a.start;
    if (offset >= 0 && (size_t)offset < a.bytes)
        return fail(why, "the kernel wrote to its input, at byte %td of %s", offset, name);
    return fail(why, "the kernel went %s of %s, to offset %td of its %zu byte%s",
                offset < 0 ? "before the start" : "past the end", name, offset, a.bytes,
                plural(a.bytes));
}

static bool explain_fault(const guarded_buffers *g, const operands *o, problem *why) {
    const size_t index = ((uintptr_t)fault.si_addr - (uintptr_t)g->mapping) / g->array_bytes;
    if (fault.si_signo == SIGSEGV && index < g->arrays) return explain_access(g, o, index, why);
    problem_set(why, "the kernel crashed with signal %d (%s)", fault.si_signo,
                strsignal(fault.si_signo));
    if (fault.si_signo != SIGSEGV) return false;
    if (fault.si_code != SI_KERNEL)
        return fail(why, "%s at address %#zx", why->text, (size_t)fault.si_addr);
    return fail(why, "%s, perhaps from an aligned load or store", why->text);
}

/* By arithmetic, since fegetround() sees neither flush-to-zero nor, on x86, the vector unit. */
static bool has_default_float_mode(void) {
    const volatile float one = 1, most_of_an_ulp = 0.75f * FLT_EPSILON, least = FLT_TRUE_MIN;
    const volatile float up = one + most_of_an_ulp, down = -one - most_of_an_ulp;
    const volatile float subnormal = least + least;
    return up > 1 && down < -1 && subnormal > 0;
}

bool guarded_call(const guarded_buffers *g, const user_call *user, const operands *o,
                  problem *why) {
    buffers at = g->at;
    for (size_t i = 0; array_at(&at, o, i).is_input; i++)
        if (!protect(g, i, array_at(&at, o, i), PROT_READ, why)) return false;
    if (!survives_call(g, user, o)) return explain_fault(g, o, why);
    const bool kept_mode = has_default_float_mode();
    fesetenv(FE_DFL_ENV);
    return kept_mode || fail(why, "the kernel left the rounding or flush-to-zero mode changed");
}
