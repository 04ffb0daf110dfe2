/* A kernel to start from: it sums int8 codes with pt (fp32) scales into bf16.
 *
 *   cc -O2 -shared -fPIC -I kernels/include kernels/examples/my_kernel.c -o my_kernel.so
 *   qcoll sweep --op fused --impl qcoll,plain,./my_kernel.so --param unroll=1,2,4
 *
 * qcoll rounds each product before adding it. To match that on a CPU with FMA, add
 * -ffp-contract=off to the compiler's flags.
 */
#include <qcoll/kernel.h>
#include <string.h>

enum { BLOCK = 32, MOST_UNROLL = 4 };
enum { PARAM_UNROLL };

static const qc_kernel_param params[] = {{"unroll", "1,2,4"}, {NULL, NULL}};

static bool accepts(const qc_kernel_call *call) {
    return call->op == QC_KERNEL_FUSED && call->input_type == QC_INT8 &&
           call->output_type == QC_BF16;
}

/* Rounds to the nearest bf16, with ties to even. */
static inline uint16_t to_bf16(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return (uint16_t)((value != value ? 0x7FC00000 : bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
}

/* Sums the elements from index `first` on, in steps of `unroll` blocks of `block` elements each.
 * Returns the index of the first element not summed. A block must lie within one group. If `block`
 * and `unroll` are constants, the compiler vectorizes the inner loops. */
static inline __attribute__((always_inline)) size_t
sum_blocks(const qc_kernel_call *call, size_t first, size_t block, size_t unroll) {
    const int group_shift = __builtin_ctz(call->format.group_elements);
    for (; first + unroll * block <= call->elements; first += unroll * block) {
        float sums[MOST_UNROLL * BLOCK];
        memset(sums, 0, unroll * block * sizeof *sums);
        for (int input = 0; input < call->input_count; input++) {
            const int8_t *codes = (const int8_t *)call->inputs[input].data + first;
            const float *scales = (const float *)call->inputs[input].scales;
            for (size_t start = 0; start < unroll * block; start += block) {
                const float scale = scales[(first + start) >> group_shift];
                for (size_t i = 0; i < block; i++) {
                    const float product = (float)codes[start + i] * scale;
                    sums[start + i] += product;
                }
            }
        }
        uint16_t *output = (uint16_t *)call->output + first;
        for (size_t i = 0; i < unroll * block; i++)
            output[i] = to_bf16(sums[i]);
    }
    return first;
}

static void run(const qc_kernel_call *call) {
    const int64_t unroll = call->params[PARAM_UNROLL];
    const size_t done = unroll == 4   ? sum_blocks(call, 0, BLOCK, 4)
                        : unroll == 2 ? sum_blocks(call, 0, BLOCK, 2)
                                      : sum_blocks(call, 0, BLOCK, 1);
    sum_blocks(call, done, 1, 1);
}

const qc_kernel qcoll_kernel = {QC_KERNEL_VERSION, accepts, run, params};
