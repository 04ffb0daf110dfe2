/* What one repetition of a case found. */
#ifndef HARNESS_CASES_SAMPLE_H
#define HARNESS_CASES_SAMPLE_H

#include "tuning/tuning.h"

/* Against the exact sum of the float inputs. */
typedef struct accuracy {
    double snr_db; /* infinite if there is no error */
    double max_error;
    double bias; /* the mean signed error */
    double clipped_share;
    double flushed_share;
} accuracy;

typedef struct sample {
    double seconds;     /* wall time per call on the slowest rank */
    double cpu_seconds; /* per call, of the leading thread */
    int64_t iterations;
    double bytes; /* one rank's input and output in one call */

    bool verified; /* false for the roofline */
    uint64_t wrong;

    /* What was asked for resolved to this. Zero where it does not apply. */
    qc_tuning tuning;
    qc_isa isa;
    bool from_profile;
    double imbalance;

    /* Where things really were: lists such as "0-3|4-7", with a bar between ranks. */
    char cpus[1024];
    char memory_nodes[256];
    bool unbound;
    double huge_page_share;
    int hosts;
    double sent_bytes; /* that its peers together read from one rank in a call */
    double wire_bytes; /* that rank 0 sends to other hosts in a call */

    bool has_accuracy;
    accuracy error;
    accuracy bf16_error; /* of the unquantized bf16 collective on the same inputs */

    bool has_percentiles;
    double p50_seconds, p99_seconds;

    bool has_phases;
    double copy_seconds, wait_seconds, reduce_seconds;
} sample;

#endif
