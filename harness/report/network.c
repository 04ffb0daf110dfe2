#include "report/network.h"

#include <math.h>

enum { STEP_ELEMENTS = 64 << 10 }; /* about what `auto` gives a worker at once, over all slices */

/* A break-even outside these is no speed that a link has. */
#define SLOWEST_LINK 1e3
#define FASTEST_LINK 1e15

double sent_bits_per_element(qc_format format, qc_type floats) {
    const qc_encoding_info *sent =
        &qc_encodings[format.codes ? qc_format_encoding(format) : (qc_encoding)floats];
    return sent->element_bits + 8.0 * sent->scale_bytes / qc_format_group(format);
}

/* A host first does the unquantized call among its own ranks. Each of those then does the row's
 * call with the other hosts, on its share of the tensor. */
static host_work work_of(const result_row *row, const result_row *floats) {
    bench_case c = row->axes->values;
    case_normalize(&c);
    return (host_work){
        .cpu_seconds = result_row_seconds(floats) + result_row_seconds(row) / c.ranks,
        .bits = (double)c.elements * sent_bits_per_element(c.format, c.out),
        .chunks = fmax((double)c.elements / c.workers / STEP_ELEMENTS, 1),
        .scatters = ops[c.op].scatters,
    };
}

static bool is_on_one_host(const result_row *row, case_impl impl) {
    return row->axes && row_axes_is_ours(row->axes) && row->axes->values.impl == impl &&
           !result_row_spans_hosts(row) && !result_row_left_format_unused(row);
}

bool host_pair_of(const row_pair *pair, host_pair *work) {
    if (!is_on_one_host(pair->new, IMPL_QCOLL) || !is_on_one_host(pair->old, IMPL_UNQUANTIZED))
        return false;
    const bench_case *c = &pair->new->axes->values;
    if (!case_is_collective(c) || !case_has_codes(c) || c->in == QC_TYPE_NONE) return false;
    *work = (host_pair){work_of(pair->new, pair->old), work_of(pair->old, pair->old)};
    /* The ways are set against each other for their bytes and arithmetic, not their overlap. */
    work->floats.chunks = work->quantized.chunks;
    return true;
}

double network_host_bytes(const host_work *work, int hosts) {
    return work->bits / 8 * (work->scatters ? 1 : 2) * (hosts - 1) / hosts;
}

double network_seconds(const host_work *work, int hosts, double bits_per_second) {
    const double cpu = work->cpu_seconds;
    const double wire =
        8 * network_host_bytes(work, hosts) / (NETWORK_PAYLOAD_SHARE * bits_per_second);
    /* Two hosts swap their sums, and both finish. */
    const int crossings = work->scatters || hosts == 2 ? 1 : 2;
    /* The shorter of the two hides behind the longer, but for one chunk's worth. */
    return fmax(cpu, wire) + fmin(cpu, wire) / work->chunks + crossings * NETWORK_LATENCY_SECONDS;
}

static bool pays(const host_pair *work, int hosts, double bits_per_second) {
    return network_seconds(&work->quantized, hosts, bits_per_second) <
           network_seconds(&work->floats, hosts, bits_per_second);
}

double network_break_even(const host_pair *work, int hosts) {
    double slow = SLOWEST_LINK, fast = FASTEST_LINK;
    if (!pays(work, hosts, slow)) return 0;
    if (pays(work, hosts, fast)) return INFINITY;
    while (fast > slow * (1 + 1e-6)) {
        const double middle = sqrt(slow * fast);
        *(pays(work, hosts, middle) ? &slow : &fast) = middle;
    }
    return slow;
}
