#include "data/inputs.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "format/codec.h"
#include "platform/random.h"

enum {
    /* Random inputs are all read from one array of random values, the pool. So that they differ,
     * input n starts n * SOURCE_SHIFT_BLOCKS blocks into the pool. */
    SOURCE_SHIFT_BLOCKS = 97,
    OUTLIER_CHANNELS = 4, /* how many elements of every block are outliers */
    OUTLIER_GAIN = 50,
};

/* Draws a point in the unit disc. Returns its squared radius, and sets *x to one coordinate. */
static double draw_from_disc(uint64_t *state, double *x) {
    for (;;) {
        *x = 2 * qc_random_unit(state) - 1;
        const double y = 2 * qc_random_unit(state) - 1, square = *x * *x + y * y;
        if (square > 0 && square < 1) return square;
    }
}

/* Draws by the polar method from the normal distribution or, if `heavy_tailed`, from Student's t
 * with 3 degrees of freedom. */
static float draw(uint64_t *state, bool heavy_tailed) {
    double x;
    const double square = draw_from_disc(state, &x);
    const double spread = heavy_tailed ? 3 * (pow(square, -2.0 / 3) - 1) : -2 * log(square);
    return (float)(x * sqrt(spread / square));
}

static float *draw_pool(uint64_t state, case_values values, size_t elements) {
    float *pool = allocate(elements + BLOCK_ELEMENTS, sizeof *pool);
    for (size_t i = 0; i < elements; i++)
        pool[i] = draw(&state, values == VALUES_HEAVY_TAILED);

    size_t channels[BLOCK_ELEMENTS];
    qc_random_order(&state, channels, BLOCK_ELEMENTS);
    for (size_t first = 0; values == VALUES_OUTLIERS && first < elements; first += BLOCK_ELEMENTS)
        for (int i = 0; i < OUTLIER_CHANNELS; i++)
            pool[first + channels[i]] *= OUTLIER_GAIN;
    /* Copy the pool's first block past its end, so that a block that starts near the end can be
     * read without wrapping around. */
    memcpy(pool + elements, pool, BLOCK_ELEMENTS * sizeof *pool);
    return pool;
}

void inputs_select(inputs *from, case_values values) {
    from->values = values;
    if (values != VALUES_FILES && !from->pools[values])
        from->pools[values] = draw_pool(from->seed, values, inputs_period(from));
}

void inputs_free(inputs *from) {
    for (size_t i = 0; i < COUNT_OF(from->pools); i++) {
        free(from->pools[i]);
        from->pools[i] = NULL;
    }
}

size_t inputs_period(const inputs *from) {
    if (from->values == VALUES_FILES) return qc_round_up(from->files->elements + 1, BLOCK_ELEMENTS);
    return from->pool_elements ? from->pool_elements : POOL_ELEMENTS;
}

static uint32_t stored_group(const inputs *from) {
    return from->values == VALUES_FILES ? qc_format_group(from->files->format) : QC_MAX_GROUP;
}

/* Finds a block of an input among the random values or in the files, and returns its encoding. */
static qc_encoding find_block(const inputs *from, int source, size_t first, tensor *found) {
    if (from->values != VALUES_FILES) {
        const size_t shift = (size_t)source * SOURCE_SHIFT_BLOCKS * BLOCK_ELEMENTS +
                             (size_t)(source + 1) * from->skew;
        float *start = from->pools[from->values] + (first + shift) % inputs_period(from);
        *found = (tensor){.data = (uint8_t *)start};
        return QC_PLAIN_FP32;
    }
    const rank_files *files = from->files;
    uint8_t *data = (uint8_t *)files->data[source];
    if (qc_is_float(files->type)) {
        *found = (tensor){.data = data + first * qc_float_bytes(files->type)};
        return (qc_encoding)files->type;
    }
    const qc_encoding stored = qc_format_encoding(files->format);
    const tensor whole = {data, (uint8_t *)files->scales[source]};
    *found = tensor_at(whole, stored, stored_group(from), first);
    return stored;
}

/* Derives fp64, integer or byte inputs from floats. A plain conversion would leave many bits always
 * zero, so integers and bytes are hashed, and fp64 values are divided by 3. */
static void spread_floats(uint8_t *out, qc_type type, const float *floats, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const uint64_t mixed = qc_float_bits(floats[i]) * UINT64_C(0x9e3779b97f4a7c15);
        if (type == QC_FP64)
            qc_store_real(out, type, i, floats[i] / 3.0);
        else if (type == QC_BYTE)
            out[i] = (uint8_t)(mixed >> 56);
        else
            qc_store_integer(out, type, i, (int64_t)mixed);
    }
}

size_t inputs_block(const inputs *from, const operands *o, int source, size_t first, tensor to) {
    const qc_kernels *kernels = qc_kernels_for(QC_ISA_AUTO);
    const size_t count = qc_min(BLOCK_ELEMENTS, o->elements - first);
    tensor found;
    const qc_encoding stored = find_block(from, source, first, &found);
    const qc_source values = source_of(found);
    const qc_type type = qc_encodings[o->input].type;
    if (stored == o->input) {
        tensor_copy(to, found, stored, o->group, count);
    } else if (is_quantized(o->input)) {
        kernels->quantize[o->input][stored](to.data, to.scales, found.data, count, o->group,
                                            o->mx_rule, 0);
    } else if (qc_is_float(type)) {
        kernels->reduce[stored][type](to.data, &values, 1, count, stored_group(from), 0);
    } else {
        float floats[BLOCK_ELEMENTS];
        kernels->reduce[stored][QC_FP32](floats, &values, 1, count, stored_group(from), 0);
        spread_floats(to.data, type, floats, count);
    }
    return count;
}

void fill_by_blocks(block_fn *make, qc_encoding encoding, const inputs *from, const operands *o,
                    int source, tensor to) {
    const size_t period = inputs_period(from);
    /* A short last block is made anew and not copied, since a group that is cut short may need a
     * different scale. */
    const size_t whole = o->elements - o->elements % BLOCK_ELEMENTS;
    for (size_t first = 0, count; first < o->elements; first += count) {
        const tensor part = tensor_at(to, encoding, o->group, first);
        if (first < period || first == whole) {
            count = make(from, o, source, first, part);
        } else {
            count = qc_min(period, whole - first);
            tensor_copy(part, to, encoding, o->group, count);
        }
    }
}

void inputs_fill(const inputs *from, const operands *o, int source, tensor to) {
    operands own = *o;
    own.elements = input_elements(o, source);
    fill_by_blocks(inputs_block, o->input, from, &own, source, to);
}

size_t first_overflow(const rank_files *files, qc_type type) {
    const inputs from = {.files = files, .values = VALUES_FILES};
    const operands wide = {.input = QC_PLAIN_FP32, .elements = files->elements};
    const operands narrow = {.input = (qc_encoding)type, .elements = files->elements};
    for (size_t first = 0; first < files->elements; first += BLOCK_ELEMENTS) {
        size_t found = BLOCK_ELEMENTS;
        for (int rank = 0; rank < files->ranks; rank++) {
            block before, after;
            inputs_block(&from, &wide, rank, first, block_tensor(&before));
            const size_t count = inputs_block(&from, &narrow, rank, first, block_tensor(&after));
            for (size_t i = 0; i < qc_min(count, found); i++)
                if (isinf(qc_load_float(after.data, type, i)) && !isinf(before.data[i])) found = i;
        }
        if (found < BLOCK_ELEMENTS) return first + found + 1;
    }
    return 0;
}
