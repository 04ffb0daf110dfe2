/* A missing fence or wake-up seldom shows in the bits, so the linker sends those calls here. */
#include <errno.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>

#include "collective/comm.h"
#include "platform/wait.h"
#include "ranks.h"
#include "tuning/rule.h"

static _Thread_local bool unfenced, window_unfenced;
static _Atomic int fences, sleeps, unwoken, early_flags;

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names.
void __real_qc_stream_fence(void);
long __real_syscall(long number, ...);

void __wrap_qc_stream_fence(void) {
    __real_qc_stream_fence();
    unfenced = false;
    fences++;
}

/* Here no poll ends a sleep: only a wake-up does, or else the end of all patience. */
long __wrap_syscall(long number, long a, long b, long c, long d, long e, long f) {
    if (number != SYS_futex || (int)b != FUTEX_WAIT)
        return __real_syscall(number, a, b, c, d, e, f);
    sleeps++;
    const struct timespec patience = {.tv_sec = unwoken ? 0 : 20};
    const long result = __real_syscall(number, a, b, c, &patience, e, f);
    unwoken += result < 0 && errno == ETIMEDOUT;
    return result;
}

static void the_fence_is_a_store_fence(void **state) {
    (void)state;
#ifdef __x86_64__
    const volatile uint8_t *code = (const uint8_t *)__real_qc_stream_fence;
    int at = 0; /* sanitizers put their own calls first */
    while (at < 64 && !(code[at] == 0x0F && code[at + 1] == 0xAE && code[at + 2] == 0xF8))
        at++;
    assert_in_range(at, 0, 63);
#else
    skip();
#endif
}
// NOLINTEND(bugprone-reserved-identifier)

/* ---- Fences ---- */

static _Thread_local const qc_comm *own_comm;
static _Thread_local uint32_t published_at_store;

/* No peer reads the output, so that needs its fence only before the call returns. */
static void note_store(const void *out, unsigned hints) {
    const uint32_t published = own_comm->counts[0].published;
    const qc_windows *windows = &own_comm->windows;
    window_unfenced &= unfenced;
    early_flags += window_unfenced && published != published_at_store;
    if (!(hints & QC_HINT_STREAM)) return;
    unfenced = true;
    window_unfenced |= (uintptr_t)out - (uintptr_t)windows->base < 2 * windows->stride_bytes;
    published_at_store = published;
}

static void noting_copy(void *out, const void *in, size_t bytes, unsigned hints) {
    (void)in, (void)bytes;
    note_store(out, hints);
}

static void noting_reduce(void *out, const qc_source *inputs, int input_count, size_t elements,
                          uint32_t group_elements, unsigned hints) {
    (void)inputs, (void)input_count, (void)elements, (void)group_elements;
    note_store(out, hints);
}

static qc_status stream_in_every_op(test_ranks *t, qc_comm *comm, int rank) {
    qc_kernels kernels = {.copy = noting_copy};
    kernels.reduce[QC_PLAIN_FP32][QC_FP32] = noting_reduce;
    qc_comm_override(comm, (qc_overrides){.kernels = &kernels});
    own_comm = comm;
    float input[1024], output[2048];
    qc_call call = {sizeof call,
                    1024,
                    input,
                    NULL,
                    output,
                    QC_FP32,
                    QC_FP32,
                    .chunk_elements = 64,
                    .store = QC_STORE_STREAM_ALL};
    for (int op = 0; op < QC_OP_COUNT; op++)
        for (call.algorithm = 0; (int)call.algorithm < QC_ALGORITHM_COUNT; call.algorithm++) {
            if (qc_collective(comm, op, &call)) return QC_ERROR_SYSTEM;
            t->outcomes[rank].value += unfenced;
        }
    return QC_OK;
}

static void collectives_fence_before_a_flag_and_before_they_return(void **state) {
    (void)state;
    for (int ranks = 1; ranks <= 2; ranks++) {
        fences = 0;
        test_ranks *t = ranks_make(ranks, (qc_comm_options){0}, stream_in_every_op, NULL);
        ranks_run_threads(t);
        assert_all(t, QC_OK, "");
        assert_int_equal(t->outcomes[0].value + t->outcomes[1].value + early_flags, 0);
        assert_true(fences >= 6);
        ranks_free(t);
    }
}

static void large_conversions_fence(void **state) {
    (void)state;
    const qc_caches caches = qc_usable_caches(qc_cpu_info()->caches, 1);
    const size_t elements = (caches.l2_bytes + caches.l3_bytes) / sizeof(float) + 1024;
    const qc_format format = {.codes = QC_INT8, .group_elements = 1024};
    float *floats = calloc(elements, sizeof(float)), *scales = calloc(elements / 256, 4);
    uint8_t *codes = calloc(elements, 1);
    fences = 0;
    assert_int_equal(qc_quantize(format, elements, floats, QC_FP32, codes, scales), QC_OK);
    assert_int_equal(fences, 1);
    assert_int_equal(qc_dequantize(format, elements, codes, scales, floats, QC_FP32), QC_OK);
    assert_int_equal(fences, 2);
    free(floats);
    free(scales);
    free(codes);
}

/* ---- Wake-ups ---- */

static void dawdle(void *argument, int worker) {
    (void)argument;
    if (worker) qc_pause_ns(5 * QC_MILLISECOND_NS);
}

static qc_status take_turns_being_late(test_ranks *t, qc_comm *comm, int rank) {
    (void)t;
    for (int turn = 0; turn < 6; turn++) {
        if (turn % 2 == rank) run_on_workers(comm, dawdle, NULL);
        if (qc_barrier(comm)) return QC_ERROR_SYSTEM;
    }
    return QC_OK;
}

static void sleepers_are_woken_by_messages_and_tasks(void **state) {
    (void)state;
    const qc_comm_options options = {.workers = 2, .spin_us = QC_SPIN_NEVER};
    test_ranks *t = ranks_make(2, options, take_turns_being_late, NULL);
    ranks_run_threads(t);
    assert_all(t, QC_OK, "");
    assert_true(sleeps > 6);
    assert_int_equal(unwoken, 0);
    ranks_free(t);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sleepers_are_woken_by_messages_and_tasks),
        cmocka_unit_test(the_fence_is_a_store_fence),
        cmocka_unit_test(collectives_fence_before_a_flag_and_before_they_return),
        cmocka_unit_test(large_conversions_fence),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
