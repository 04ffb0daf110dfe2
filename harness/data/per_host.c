/* The scalar oracle for QC_SUM_PER_HOST, which sums within each host first and then across hosts.
 * The oracle shares no code with the collective. */
#include "data/verify.h"

static void add_up(const operands *o, qc_encoding from, const qc_source *terms, int count,
                   size_t elements, void *output) {
    qc_kernels_for(QC_ISA_SCALAR)
        ->reduce[from][QC_FP32](output, terms, count, elements, o->group, 0);
}

static void finish(const operands *o, qc_encoding from, const qc_source *terms, int count,
                   size_t elements, void *output) {
    qc_reduce(qc_kernels_for(QC_ISA_SCALAR), &(qc_coding){from, .group = o->group}, output,
              qc_encodings[o->output].type, terms, count,
              (qc_formula){o->reduction, .divisor = o->ranks}, elements, 0);
}

int sum_each_host(const operands *o, const qc_source *in, size_t elements,
                  float (*sums)[BLOCK_ELEMENTS]) {
    bool taken[QC_MAX_RANKS] = {0};
    int hosts = 0;
    for (int lowest = 0; lowest < o->ranks; lowest++) {
        if (taken[lowest]) continue;
        qc_source terms[QC_MAX_RANKS];
        int count = 0;
        for (int rank = lowest; rank < o->ranks; rank++) {
            if (o->host_of && o->host_of[rank] != o->host_of[lowest]) continue;
            terms[count++] = in[rank];
            taken[rank] = true;
        }
        add_up(o, o->input, terms, count, elements, sums[hosts++]);
    }
    return hosts;
}

static qc_source as_sent(const operands *o, const float *sum, size_t elements, block *sent) {
    const qc_kernels *scalar = qc_kernels_for(QC_ISA_SCALAR);
    if (!is_quantized(o->crossing))
        scalar->cast[o->crossing](sent->data, sum, elements, 0);
    else
        scalar->quantize[o->crossing][QC_FP32]((uint8_t *)sent->data, sent->scales, sum, elements,
                                               o->group, o->mx_rule, 0);
    return (qc_source){sent->data, sent->scales};
}

void sum_per_host(const operands *o, const qc_source *in, size_t elements, void *output) {
    AUTO_FREE float(*sums)[BLOCK_ELEMENTS] = allocate((size_t)o->ranks, sizeof *sums);
    int hosts = sum_each_host(o, in, elements, sums);
    if (hosts < 2) {
        finish(o, o->input, in, o->ranks, elements, output);
        return;
    }

    AUTO_FREE block *sent = allocate((size_t)hosts, sizeof *sent);
    qc_source terms[QC_MAX_RANKS];
    for (int host = 0; host < hosts; host++)
        terms[host] = as_sent(o, sums[host], elements, &sent[host]);
    if (hosts > 2 && !scatters(o)) {
        add_up(o, o->crossing, terms, hosts, elements, sums[0]);
        terms[0] = as_sent(o, sums[0], elements, sent);
        hosts = 1;
    }
    finish(o, o->crossing, terms, hosts, elements, output);
}
