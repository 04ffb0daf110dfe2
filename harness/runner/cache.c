/* Puts a rank's data in or out of the caches before a call, as the `cache` axis asks. */
#include "runner/rank.h"

#include "platform/cpu.h"

typedef void lines_fn(uint8_t *start, size_t bytes);

static size_t next_line(const uint8_t *start, size_t at) {
    return at + QC_CACHE_LINE - (uintptr_t)(start + at) % QC_CACHE_LINE;
}

/* Stores one byte in each cache line. The line is then modified in this core's cache and absent
 * from all others, just as if all of it had been written. */
static void rewrite(uint8_t *start, size_t bytes) {
    for (size_t at = 0; at < bytes; at = next_line(start, at)) {
        volatile uint8_t *byte = start + at;
        *byte = *byte;
    }
}

#ifdef __x86_64__
#include <cpuid.h>
#include <pthread.h>

static bool has_clflushopt;

static void detect_clflushopt(void) {
    unsigned eax, ebx, ecx, edx;
    has_clflushopt = __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) && ebx & bit_CLFLUSHOPT;
}

static void flush(uint8_t *start, size_t bytes) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, detect_clflushopt);
    for (size_t at = 0; at < bytes; at = next_line(start, at)) {
        if (has_clflushopt) /* clflushopt is many times faster, since its flushes overlap */
            __asm__ volatile("clflushopt %0" : "+m"(start[at]));
        else
            __asm__ volatile("clflush %0" : "+m"(start[at]));
    }
    __asm__ volatile("mfence" ::: "memory");
}
#elif defined(__aarch64__)
static void flush(uint8_t *start, size_t bytes) {
    for (size_t at = 0; at < bytes; at = next_line(start, at))
        __asm__ volatile("dc civac, %0" : : "r"(start + at) : "memory");
    __asm__ volatile("dsb sy" ::: "memory");
}
#else
static lines_fn *const flush = NULL; /* never called: other CPUs skip cases with --cache cold */
#endif

static void on_share(lines_fn *act, uint8_t *start, size_t bytes, int worker, int workers) {
    const size_t share = qc_divide_up(bytes, (size_t)workers);
    const size_t first = qc_min(share * (size_t)worker, bytes);
    act(start + first, qc_min(share, bytes - first));
}

static void on_tensor(lines_fn *act, const rank *self, tensor t, qc_encoding encoding,
                      size_t elements, int worker) {
    const int workers = self->c.workers;
    on_share(act, t.data, qc_data_bytes(encoding, elements), worker, workers);
    on_share(act, t.scales, qc_scale_bytes(encoding, self->o.group, elements), worker, workers);
}

static void condition_share(void *argument, int worker) {
    const rank *self = argument;
    const operands *o = &self->o;
    const bool cold = self->c.cache == CACHE_COLD;
    for (int i = 0; i < inputs_per_rank(o); i++)
        on_tensor(cold ? flush : rewrite, self, self->at.inputs[i], o->input,
                  input_elements(o, self->index), worker);
    if (!cold) return;
    on_tensor(flush, self, self->at.output, o->output, o->output_elements, worker);
    const qc_windows *all = &self->comm->windows;
    if (o->ranks > 1)
        on_share(flush, qc_window(all, all->rank), all->used_bytes, worker, self->c.workers);
}

void condition_cache(rank *self) {
    if (self->c.cache != CACHE_WARM) qc_comm_on_workers(self->comm, condition_share, self);
}
