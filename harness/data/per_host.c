#include "data/per_host.h"

#include "base/base.h"

typedef struct part {
    float data[QC_MAX_GROUP];
    float scales[QC_MAX_GROUP / QC_MIN_GROUP];
} part;

static void add_up(const per_host_sum *job, qc_encoding from, qc_encoding to,
                   const qc_source *terms, int count, size_t elements, void *output) {
    qc_kernels_for(QC_ISA_SCALAR)->reduce[from][to](output, terms, count, elements, job->group, 0);
}

int sum_each_host(const per_host_sum *job, const qc_source *inputs, size_t elements,
                  float (*sums)[QC_MAX_GROUP]) {
    bool taken[QC_MAX_RANKS] = {0};
    int hosts = 0;
    for (int lowest = 0; lowest < job->ranks; lowest++) {
        if (taken[lowest]) continue;
        qc_source terms[QC_MAX_RANKS];
        int count = 0;
        for (int rank = lowest; rank < job->ranks; rank++) {
            if (job->host_of && job->host_of[rank] != job->host_of[lowest]) continue;
            terms[count++] = inputs[rank];
            taken[rank] = true;
        }
        add_up(job, job->input, QC_PLAIN_FP32, terms, count, elements, sums[hosts++]);
    }
    return hosts;
}

static qc_source as_sent(const per_host_sum *job, const float *sum, size_t elements, part *sent) {
    const qc_kernels *scalar = qc_kernels_for(QC_ISA_SCALAR);
    if (job->crossing == job->output)
        scalar->cast[job->output](sent->data, sum, elements, 0);
    else
        scalar->quantize[job->crossing][QC_FP32]((uint8_t *)sent->data, sent->scales, sum, elements,
                                                 job->group, job->mx_rule, 0);
    return (qc_source){sent->data, sent->scales};
}

void sum_per_host(const per_host_sum *job, const qc_source *inputs, size_t elements, void *output) {
    AUTO_FREE float(*sums)[QC_MAX_GROUP] = allocate((size_t)job->ranks, sizeof *sums);
    int hosts = sum_each_host(job, inputs, elements, sums);
    if (hosts < 2) {
        add_up(job, job->input, job->output, inputs, job->ranks, elements, output);
        return;
    }

    AUTO_FREE part *sent = allocate((size_t)hosts, sizeof *sent);
    qc_source terms[QC_MAX_RANKS];
    for (int host = 0; host < hosts; host++)
        terms[host] = as_sent(job, sums[host], elements, &sent[host]);
    if (hosts > 2 && !job->scatters && job->crossing != job->output) {
        add_up(job, job->crossing, QC_PLAIN_FP32, terms, hosts, elements, sums[0]);
        terms[0] = as_sent(job, sums[0], elements, sent);
        hosts = 1;
    }
    add_up(job, job->crossing, job->output, terms, hosts, elements, output);
}
