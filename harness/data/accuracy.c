#include "data/accuracy.h"

#include <math.h>

#include "data/verify.h"
#include "format/codec.h"

bool has_accuracy(const operands *o) {
    return qc_is_float(qc_encodings[o->input].type) && o->elements &&
           o->reduction == QC_REDUCE_SUM && (o->op->sums || o->op->gives == GIVES_CODES);
}

/* The element-wise sums of all inputs, for one block of BLOCK_ELEMENTS. `of_bf16` rounds each input
 * to bf16 before adding. Only the elements from `start` to `end` are tallied. */
typedef struct block_sums {
    size_t start, end;
    double exact[BLOCK_ELEMENTS];
    float of_bf16[BLOCK_ELEMENTS];
} block_sums;

static float round_to_bf16(float value) {
    return qc_bits_float((uint32_t)qc_bf16_bits(value) << 16);
}

static void widen(float *to, tensor from, qc_encoding encoding, uint32_t group, size_t count) {
    const qc_source source = source_of(from);
    qc_kernels_for(QC_ISA_AUTO)->reduce[encoding][QC_FP32](to, &source, 1, count, group, 0);
}

/* Quantizes a block, and counts the values that are flushed to zero or clipped. Only a power-of-two
 * (mx) scale can clip, since an fp32 (pt) scale is fitted to its group's largest value. */
static void tally_quantizer(const operands *o, qc_encoding encoding, const float *values,
                            size_t count, const block_sums *sums, error_tally *tally) {
    if (!is_quantized(encoding)) return;
    tally->inputs += sums->end - sums->start;
    const qc_encoding_info *info = &qc_encodings[encoding];
    block codes, back;
    qc_kernels_for(QC_ISA_AUTO)
        ->quantize[encoding][QC_FP32](codes.data, codes.scales, values, count, o->group, o->mx_rule,
                                      0);
    widen(back.data, block_tensor(&codes), encoding, o->group, count);
    const double largest = qc_largest_code_value(info->type);
    for (size_t i = sums->start; i < sums->end; i++) {
        tally->flushed += values[i] != 0 && back.data[i] == 0;
        if (info->scale != QC_SCALE_MX) continue;
        const float scale = qc_load_scale(codes.scales, QC_SCALE_MX, i / o->group);
        tally->clipped += fabsf(values[i]) > largest * scale;
    }
}

static void add_source(const inputs *from, const operands *o, int source, size_t first, block *raw,
                       block_sums *sums, error_tally *tally) {
    block values;
    const size_t count = inputs_block(from, o, source, first, block_tensor(raw));
    widen(values.data, block_tensor(raw), o->input, o->group, count);
    for (size_t i = 0; i < count; i++) {
        sums->exact[i] += values.data[i];
        sums->of_bf16[i] += round_to_bf16(values.data[i]);
    }
    tally_quantizer(o, o->summed, values.data, count, sums, tally);
}

/* QC_SUM_PER_HOST quantizes each host's partial sum before sending it to the other hosts. Counts
 * the values that this flushes to zero or clips. With only one host, nothing is quantized. */
static void tally_hosts(const operands *o, block *raw, size_t count, const block_sums *sums,
                        error_tally *tally) {
    qc_source terms[QC_MAX_RANKS];
    for (int source = 0; source < o->sources; source++)
        terms[source] = source_of(block_tensor(&raw[source]));
    AUTO_FREE float(*of_host)[BLOCK_ELEMENTS] = allocate((size_t)o->sources, sizeof *of_host);
    const int hosts = sum_each_host(o, terms, count, of_host);
    for (int host = 0; hosts > 1 && host < hosts; host++)
        tally_quantizer(o, o->crossing, of_host[host], count, sums, tally);
}

static void tally_output(error_tally *tally, double exact, float got) {
    const double error = got - exact;
    tally->outputs++;
    tally->signal_energy += exact * exact;
    tally->noise_energy += error * error;
    tally->error_sum += error;
    if (fabs(error) > tally->max_error) tally->max_error = fabs(error);
}

static void tally_token(error_tally *tally, double signal_energy, double noise_energy) {
    if (signal_energy == 0) return;
    const double noise = noise_energy / signal_energy;
    const double snr_db = fmin(fmax(-10 * log10(noise), LEAST_TOKEN_DB), MOST_TOKEN_DB);
    tally->tokens++;
    tally->tokens_by_snr[noise == 0 ? EXACT_TOKEN_STEP
                                    : lround((snr_db - LEAST_TOKEN_DB) * STEPS_PER_DB)]++;
    tally->worst_token_noise = fmax(tally->worst_token_noise, noise);
}

void tally_errors(const inputs *from, const operands *o, int rank, tensor output,
                  error_tally *error, error_tally *bf16_error) {
    const qc_part sum = part_between(o, rank, rank);
    const size_t end = qc_min(sum.input_first + sum.count, inputs_period(from));
    AUTO_FREE block *raw = allocate((size_t)o->sources, sizeof *raw);
    double token_signal = 0, token_noise = 0;
    for (size_t at = sum.input_first, first; at < end; at = first + BLOCK_ELEMENTS) {
        first = at - at % BLOCK_ELEMENTS;
        block_sums sums = {.start = at - first, .end = qc_min(BLOCK_ELEMENTS, end - first)};
        for (int source = 0; source < o->sources; source++)
            add_source(from, o, source, first, &raw[source], &sums, error);
        if (o->sum == QC_SUM_PER_HOST)
            tally_hosts(o, raw, qc_min(BLOCK_ELEMENTS, o->elements - first), &sums, error);

        block got;
        widen(got.data + sums.start, tensor_at(output, o->output, o->group, at - sum.input_first),
              o->output, o->group, sums.end - sums.start);
        for (size_t i = sums.start; i < sums.end; i++) {
            const double exact = sums.exact[i];
            if (isfinite(exact)) {
                tally_output(error, exact, got.data[i]);
                tally_output(bf16_error, exact, round_to_bf16(sums.of_bf16[i]));
                token_signal += exact * exact;
                token_noise += (got.data[i] - exact) * (got.data[i] - exact);
            }
            if (!o->columns || (first + i + 1) % o->columns) continue;
            tally_token(error, token_signal, token_noise);
            token_signal = token_noise = 0;
        }
    }
}

void tally_merge(error_tally *total, const error_tally *part) {
    total->outputs += part->outputs;
    total->signal_energy += part->signal_energy;
    total->noise_energy += part->noise_energy;
    total->error_sum += part->error_sum;
    total->max_error = fmax(total->max_error, part->max_error);
    total->inputs += part->inputs;
    total->clipped += part->clipped;
    total->flushed += part->flushed;
    total->tokens += part->tokens;
    total->worst_token_noise = fmax(total->worst_token_noise, part->worst_token_noise);
    for (size_t i = 0; i < COUNT_OF(total->tokens_by_snr); i++)
        total->tokens_by_snr[i] += part->tokens_by_snr[i];
}

/* Returns the median SNR of the tokens, which are the output's rows. For an even number of tokens,
 * returns the lower of the middle two. */
static double median_token_snr_db(const error_tally *tally) {
    uint64_t seen = 0;
    for (int step = 0; step < EXACT_TOKEN_STEP; step++) {
        seen += tally->tokens_by_snr[step];
        if (2 * seen >= tally->tokens)
            return (double)(step + LEAST_TOKEN_DB * STEPS_PER_DB) / STEPS_PER_DB;
    }
    return INFINITY;
}

accuracy accuracy_of(const error_tally *tally) {
    const double noise = tally->noise_energy, terms = fmax((double)tally->inputs, 1);
    const bool has_tokens = tally->tokens && !isnan(noise);
    const double worst_db = -10 * log10(tally->worst_token_noise);
    return (accuracy){
        .snr_db = noise == 0 ? INFINITY : 10 * log10(tally->signal_energy / noise),
        /* The median comes from a histogram, whose rounding could put it below the worst token's
         * SNR. fmax() prevents that. */
        .median_token_snr_db = has_tokens ? fmax(median_token_snr_db(tally), worst_db) : NAN,
        .worst_token_snr_db = has_tokens ? worst_db : NAN,
        .max_error = isnan(noise) ? NAN : tally->max_error,
        .bias = tally->error_sum / fmax((double)tally->outputs, 1),
        .clipped_share = (double)tally->clipped / terms,
        .flushed_share = (double)tally->flushed / terms,
    };
}
