/* The fence has a file of its own, so that a test can wrap it and watch the calls. */
#include "simd/kernels.h"

void qc_stream_fence(void) {
#ifdef __x86_64__
    __asm__ volatile("sfence" ::: "memory");
#endif /* On Arm a store-release orders non-temporal stores as it does others. */
}
