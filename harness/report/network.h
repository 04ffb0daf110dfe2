/* A model of sum=per-host across hosts that are each like the one measured. docs/report.md has its
 * assumptions, and scripts/studies/hosts-model sets it against pretend hosts. */
#ifndef HARNESS_REPORT_NETWORK_H
#define HARNESS_REPORT_NETWORK_H

#include "results/comparison.h"

#define NETWORK_LATENCY_SECONDS 5e-6 /* of one crossing */
#define NETWORK_PAYLOAD_SHARE 0.95   /* of a link's speed; the rest goes to headers */

/* What one host does in a call. */
typedef struct host_work {
    double cpu_seconds;
    double bits;   /* of the whole tensor, as it is sent */
    double chunks; /* that a worker goes through; at least 1 */
    bool scatters; /* so that no sums travel back */
} host_work;

typedef struct host_pair {
    host_work quantized, floats;
} host_pair;

/* False unless the pair is a sum of floats on one host, quantized against unquantized. */
bool host_pair_of(const row_pair *pair, host_pair *work);

double network_host_bytes(const host_work *work, int hosts);
double network_seconds(const host_work *work, int hosts, double bits_per_second);

/* The link speed below which quantizing is faster: infinite if it always is, 0 if it never is. */
double network_break_even(const host_pair *work, int hosts);

/* With its share of a scale. */
double sent_bits_per_element(qc_format format, qc_type floats);

#endif
