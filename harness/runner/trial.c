/* Tests a kernel that may be faulty, such as a user's, between guard pages before it is timed. */
#include "runner/rank.h"

#include <errno.h>
#include <fenv.h>
#include <float.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/units.h"
#include "data/inputs.h"
#include "runner/call.h"

/* The size of the guard on each side of an array. It is a multiple of the usual page sizes, from 4
 * KiB to 64 KiB. */
enum { GUARD_PAGES_BYTES = 64 << 10 };

/* Special values, such as NaNs and subnormals, are slow to verify. So they fill at most this many
 * groups of a call's input. */
enum { SPECIAL_GROUPS = 128 };

/* The state of one test call. `mapping` is divided into slots of `slot_bytes`, each of which holds
 * one array between guard pages. */
typedef struct trial {
    rank *self;
    operands o;
    bool special;
    bool at_end; /* Each array ends at a guard page if true, and starts at one if false. */
    uint8_t *mapping;
    size_t slot_bytes;
    buffers at;
    seal seal;
    problem *why;
} trial;

static bool protect(const trial *t, uint8_t *pages, size_t bytes, int access) {
    return !mprotect(pages, bytes, access) ||
           fail(t->why, "cannot set up guard pages: %s", strerror(errno));
}

static bool place_array(const trial *t, int slot, size_t bytes, uint8_t **start) {
    uint8_t *pages = t->mapping + (size_t)slot * t->slot_bytes + GUARD_PAGES_BYTES;
    *start = t->at_end ? pages + qc_round_up(bytes, (size_t)getpagesize()) - bytes : pages;
    return protect(t, pages, bytes, PROT_READ | PROT_WRITE);
}

/* Puts a tensor between guard pages: its data in slot 2 * index, and its scales in the next. */
static bool place_tensor(const trial *t, int index, qc_encoding encoding, tensor *placed) {
    const size_t elements = t->o.elements;
    return place_array(t, 2 * index, qc_data_bytes(encoding, elements), &placed->data) &&
           place_array(t, 2 * index + 1, qc_scale_bytes(encoding, t->o.group, elements),
                       &placed->scales);
}

static operands special_part(const trial *t) {
    operands o = t->o;
    o.elements = o.output_elements = qc_min(o.elements, (size_t)SPECIAL_GROUPS * o.group);
    return o;
}

/* Places and fills the buffers, and leaves the inputs read-only. */
static bool set_up_buffers(trial *t) {
    const operands *o = &t->o, part = special_part(t);
    const bool is_exact = !impls[t->self->c.impl].tolerance_ulps;
    uint64_t random = t->self->setup->seed;
    for (int i = 0; i < o->sources; i++) {
        if (!place_tensor(t, i, o->input, &t->at.inputs[i])) return false;
        if (!t->special || part.elements < o->elements)
            inputs_fill(&t->self->values, o, i, t->at.inputs[i]);
        if (t->special) fill_special(&part, &random, is_exact, t->at.inputs[i]);
    }
    if (!place_tensor(t, o->sources, o->output, &t->at.output)) return false;
    poison_output(o, t->at.output, 0);
    seal_make(&t->seal, &t->at, o, NULL);
    FOR_EACH (a, t->seal.arrays, t->seal.inputs)
        if (!protect(t, a->room, (size_t)(a->room_end - a->room), PROT_READ)) return false;
    return true;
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

static bool survives_call(const trial *t) {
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
    call_on_chunk(t->self, &t->o, &t->at, (qc_span){0, t->o.elements}, 0);
    recovery = NULL;
    return true;
}

static bool explain_fault(const trial *t, problem *why) {
    const size_t slot = ((uintptr_t)fault.si_addr - (uintptr_t)t->mapping) / t->slot_bytes;
    if (fault.si_signo == SIGSEGV && slot < t->seal.count)
        return explain_access(&t->seal, slot, fault.si_addr, why);
    problem_set(why, "the kernel crashed with signal %d (%s)", fault.si_signo,
                strsignal(fault.si_signo));
    if (fault.si_signo != SIGSEGV) return false;
    if (fault.si_code != SI_KERNEL)
        return fail(why, "%s at address %#zx", why->text, (size_t)fault.si_addr);
    return fail(why, "%s, perhaps from an aligned load or store", why->text);
}

/* Checks the floating-point mode by doing arithmetic, since fegetround() sees neither flush-to-zero
 * nor, on x86, the rounding mode of the vector unit. */
static bool has_default_float_mode(void) {
    const volatile float one = 1, most_of_an_ulp = 0.75f * FLT_EPSILON, least = FLT_TRUE_MIN;
    const volatile float up = one + most_of_an_ulp, down = -one - most_of_an_ulp;
    const volatile float subnormal = least + least;
    return up > 1 && down < -1 && subnormal > 0;
}

static bool call_keeps_the_rules(const trial *t) {
    if (!survives_call(t)) return explain_fault(t, t->why);
    const bool kept_mode = has_default_float_mode();
    fesetenv(FE_DFL_ENV);
    return seal_holds(&t->seal, t->why) &&
           (kept_mode ||
            fail(t->why, "the kernel left the rounding or flush-to-zero mode changed"));
}

/* ---- The calls ---- */

static wrong_elements compare_with_oracle(const trial *t) {
    const tolerance allowed = {.ulps = impls[t->self->c.impl].tolerance_ulps};
    if (!t->special) return find_wrong(&t->self->values, &t->o, 0, t->at.output, allowed);

    /* The special values exist only in the call's input buffers, which were read-only. Hand those
     * buffers to the oracle as if they were --data files. */
    const operands o = special_part(t);
    rank_files files = {
        .type = qc_encodings[o.input].type, .format = t->self->c.format, .elements = o.elements};
    for (int i = 0; i < o.sources; i++) {
        files.data[i] = t->at.inputs[i].data;
        files.scales[i] = t->at.inputs[i].scales;
    }
    const inputs from = {.files = &files, .values = VALUES_FILES};
    return find_wrong(&from, &o, 0, t->at.output, allowed);
}

static bool call_and_check(const trial *t) {
    AUTO_FREE char *call =
        text_printf("in a trial call with %zu element%s%s", t->o.elements, plural(t->o.elements),
                    t->special ? " of special values" : "");
    if (!call_keeps_the_rules(t)) return fail(t->why, "%s, %s", call, t->why->text);
    wrong_elements *wrong = &t->self->wrong_in_trial;
    if (wrong->count) return true;
    *wrong = compare_with_oracle(t);
    if (wrong->count) problem_set(&wrong->first, "%s, %s", call, wrong->first.text);
    return true;
}

static bool try_call(trial *t, bool at_end) {
    t->at_end = at_end;
    t->slot_bytes = qc_round_up(t->o.elements * sizeof(float), GUARD_PAGES_BYTES) +
                    (size_t)2 * GUARD_PAGES_BYTES;
    const size_t bytes = 2 * ((size_t)t->o.sources + 1) * t->slot_bytes;
    t->mapping = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (t->mapping == MAP_FAILED)
        return fail(t->why, "cannot map guard pages: %s", strerror(errno));
    const bool passed = set_up_buffers(t) && call_and_check(t);
    munmap(t->mapping, bytes);
    return passed;
}

/* An array cannot touch a guard page at both of its ends, so each length gets two calls. */
static bool try_length(trial *t, size_t elements) {
    const bench_case *c = &t->self->c;
    const bool has_values = t->special || c->values != VALUES_FILES || elements <= c->elements;
    if (!has_values || !impls[c->impl].accepts(c, elements)) return true;
    t->o.elements = t->o.output_elements = t->o.buffer_elements = elements;
    return try_call(t, false) && try_call(t, true);
}

/* Short calls and ordinary values come first, so that a bug is reported in its simplest form. */
bool try_kernel(rank *self, problem *why) {
    trial t = {.self = self, .o = self->o, .why = why};
    const size_t group = t.o.group;
    const call_lengths own = kernel_call_lengths(&self->c);
    const size_t lengths[] = {
        1,    2,         7,        16,       31, group, group + 1, 3 * group - 1, 4 * group + 19,
        4096, 4096 + 63, own.last, own.usual};
    for (size_t i = 0; i < COUNT_OF(lengths) - (own.usual == own.last); i++)
        if (!try_length(&t, lengths[i])) return false;

    t.special = true;
    return try_length(&t, SPECIAL_GROUPS * group) && try_length(&t, group - 1) &&
           try_length(&t, own.usual);
}
