/* Quantizes, and dequantizes and sums, with ggml's q8_0 routines. Python calls it by ctypes. */
#include <stdio.h>

#include <ggml-cpu.h>

enum { STRETCH_ELEMENTS = 2048 }; /* small enough for the fp32 temporaries to stay in L1 */

/* Initializes ggml. Returns a text with its version and the vector instructions it was built
 * for. */
const char *start(void) {
    static char text[128];
    ggml_cpu_init();
    snprintf(text, sizeof text, "ggml %s, built %s", ggml_version(),
             ggml_cpu_has_avx512() ? "for AVX-512"
             : ggml_cpu_has_avx2() ? "for AVX2"
             : ggml_cpu_has_neon() ? "for NEON"
                                   : "without AVX2 or NEON");
    return text;
}

void repeat_quantize(const float *input, void *blocks, int64_t elements, int iterations) {
    const ggml_from_float_t quantize = ggml_get_type_traits_cpu(GGML_TYPE_Q8_0)->from_float;
    while (iterations--)
        quantize(input, blocks, elements);
}

static void sum_stretch(const char *blocks, size_t input_bytes, int inputs, ggml_bf16_t *output,
                        int64_t elements) {
    const ggml_to_float_t dequantize = ggml_get_type_traits(GGML_TYPE_Q8_0)->to_float;
    _Alignas(64) float sum[STRETCH_ELEMENTS], term[STRETCH_ELEMENTS];
    dequantize(blocks, sum, elements);
    for (int input = 1; input < inputs; input++) {
        dequantize(blocks + input * input_bytes, term, elements);
        for (int64_t i = 0; i < elements; i++)
            sum[i] += term[i];
    }
    ggml_cpu_fp32_to_bf16(sum, output, elements);
}

/* Sums the inputs, which lie one after another in `blocks`, `iterations` times. */
void repeat_fused(const char *blocks, int inputs, ggml_bf16_t *output, int64_t elements,
                  int iterations) {
    const size_t input_bytes = ggml_row_size(GGML_TYPE_Q8_0, elements);
    while (iterations--) {
        for (int64_t at = 0; at < elements; at += STRETCH_ELEMENTS) {
            const int64_t left = elements - at;
            sum_stretch(blocks + ggml_row_size(GGML_TYPE_Q8_0, at), input_bytes, inputs,
                        output + at, left < STRETCH_ELEMENTS ? left : STRETCH_ELEMENTS);
        }
    }
}
