/* The fence has a file of its own, so that a test can wrap it and watch the calls. */
#include "simd/kernels.h"

void qc_stream_fence(void) {
#ifdef __x86_64__
    __asm__ volatile("sfence" ::: "memory");
#endif /* Arm needs no fence: the store-release that follows also orders non-temporal stores. */
}
