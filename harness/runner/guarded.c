#include "runner/guarded.h"

#include <errno.h>
#include <fenv.h>
#include <float.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>

#include "runner/margins.h"
#include "runner/user_kernel.h"

/* Whole pages, of any size that Linux has. */
enum { GUARD_PAGES_BYTES = 64 << 10 };

/* The pages that an array lies in. */
static room pages_of(const guarded_buffers *g, array a) {
    uint8_t *start = g->mapping + a.index * g->array_bytes + GUARD_PAGES_BYTES;
    return (room){start, start + qc_round_up(a.bytes, GUARD_PAGES_BYTES)};
}

static bool protect(room pages, int access, problem *why) {
    return !mprotect(pages.start, (size_t)(pages.end - pages.start), access) ||
           fail(why, "cannot set up guard pages: %s", strerror(errno));
}

bool guarded_create(guarded_buffers *g, const operands *o, guarded_end end, problem *why) {
    *g = (guarded_buffers){
        .array_bytes = qc_round_up(o->elements * sizeof(float), GUARD_PAGES_BYTES) +
                       (size_t)2 * GUARD_PAGES_BYTES,
        .arrays = array_count(o),
    };
    void *mapping =
        mmap(NULL, g->arrays * g->array_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED) return fail(why, "cannot map guard pages: %s", strerror(errno));
    g->mapping = mapping;
    for (size_t i = 0; i < g->arrays; i++) {
        const array a = array_at(&g->at, o, i);
        const room pages = pages_of(g, a);
        *a.start = end == GUARD_END ? pages.end - a.bytes : pages.start;
        if (!protect(pages, PROT_READ | PROT_WRITE, why)) return false;
        if (!a.is_input) margins_mark(a, pages);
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

static bool explain_fault(const guarded_buffers *g, const operands *o, problem *why) {
    const size_t index = ((uintptr_t)fault.si_addr - (uintptr_t)g->mapping) / g->array_bytes;
    buffers at = g->at;
    if (fault.si_signo == SIGSEGV && index < g->arrays)
        return explain_access(array_at(&at, o, index), fault.si_addr, why);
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
        if (!protect(pages_of(g, array_at(&at, o, i)), PROT_READ, why)) return false;
    if (!survives_call(g, user, o)) return explain_fault(g, o, why);
    for (size_t i = 0; i < g->arrays; i++) {
        const array a = array_at(&at, o, i);
        if (!a.is_input && !margins_are_intact(a, pages_of(g, a), why)) return false;
    }
    const bool kept_mode = has_default_float_mode();
    fesetenv(FE_DFL_ENV);
    return kept_mode || fail(why, "the kernel left the rounding or flush-to-zero mode changed");
}
