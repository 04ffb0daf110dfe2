#include "commands/check/checked/fiber.h"

#include <sys/mman.h>

#ifndef __has_feature
#define __has_feature(feature) 0
#endif
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#define WITH_ASAN
#include <sanitizer/asan_interface.h>
#endif
#if defined(__SANITIZE_THREAD__) || __has_feature(thread_sanitizer)
#define WITH_TSAN
#include <sanitizer/tsan_interface.h>
#endif

/* The guard below each stack is a whole number of pages for every page size in use. */
enum { GUARD_BYTES = 64 << 10, STACK_BYTES = 448 << 10 };

bool qc_fiber_create(qc_fiber *fiber, void (*entry)(void)) {
    if (getcontext(&fiber->context) != 0) return false;
    char *mapping = mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
    if (mapping == MAP_FAILED) return false;
    fiber->mapping = mapping;
    fiber->stack = fiber->context.uc_stack.ss_sp = mapping + GUARD_BYTES;
    fiber->stack_bytes = fiber->context.uc_stack.ss_size = STACK_BYTES;
    makecontext(&fiber->context, entry, 0);
#ifdef WITH_TSAN
    fiber->race_detector = __tsan_create_fiber(0);
#endif
    return mprotect(mapping, GUARD_BYTES, PROT_NONE) == 0;
}

void qc_fiber_destroy(qc_fiber *fiber) {
    if (!fiber->mapping) return;
#ifdef WITH_ASAN
    ASAN_UNPOISON_MEMORY_REGION(fiber->stack, fiber->stack_bytes);
#endif
#ifdef WITH_TSAN
    __tsan_destroy_fiber(fiber->race_detector);
#endif
    munmap(fiber->mapping, GUARD_BYTES + STACK_BYTES);
}

#ifdef WITH_ASAN
static _Thread_local qc_fiber *departed;
#endif

static void arrive(void *fake_stack) {
#ifdef WITH_ASAN
    __sanitizer_finish_switch_fiber(fake_stack, &departed->stack, &departed->stack_bytes);
#endif
    (void)fake_stack;
}

void qc_fiber_entered(void) {
    arrive(NULL);
}

void qc_fiber_switch(qc_fiber *from, qc_fiber *to) {
    void *fake_stack = NULL;
#ifdef WITH_ASAN
    departed = from;
    __sanitizer_start_switch_fiber(&fake_stack, to->stack, to->stack_bytes);
#endif
#ifdef WITH_TSAN
    from->race_detector = __tsan_get_current_fiber();
    __tsan_switch_to_fiber(to->race_detector, 0);
#endif
    swapcontext(&from->context, &to->context);
    arrive(fake_stack);
}
