/* What one repetition of a case found. */
#ifndef HARNESS_CASES_SAMPLE_H
#define HARNESS_CASES_SAMPLE_H

#include "machine/counters.h"
#include "tuning/tuning.h"

/* Against the exact sum of the float inputs. */
typedef struct accuracy {
    double snr_db;                                  /* infinite if there is no error */
    double median_token_snr_db, worst_token_snr_db; /* of the rows of a shape; NaN without one */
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
    const char *first_wrong; /* in words, which the runner owns; NULL if none is wrong */

    /* Why a user's kernel could not be timed, which the runner owns too; nothing else is set. */
    const char *failure;

    /* What was asked for resolved to this. Zero where it does not apply. */
    qc_tuning tuning;
    qc_isa isa;
    bool from_profile;
    double imbalance;

    /* Where things really were: lists such as "0-3|4-7", with a bar between ranks. */
    char cpus[1024];
    char memory_nodes[256];
    bool unbound;
    bool shared_cpus; /* two workers were on one CPU, or there were more than a quota pays for */
    double huge_page_share;
    int hosts;
    double sent_bytes; /* that its peers together read from one rank in a call */
    /* Handed to the link between hosts in a call: by rank 0, and by the host that sends most. */
    double wire_bytes, host_sent_bytes;

    /* Of a kernel. Zero or empty where it is not known. */
    double clock_hz;
    double cycles_per_element; /* of all active workers together */
    char cache_level[16];      /* "L1", "L2" and so on, or "memory" */

    /* Of a collective. */
    double algbw, busbw; /* in bytes per second */
    bool has_slowest_rank;
    int slowest_rank;          /* the one that waited least for the others */
    double slowest_by_seconds; /* per call, than the one that waited most */

    bool has_counters;
    double counters[PERF_EVENT_COUNT]; /* per call and rank; NaN for those not counted */

    bool has_accuracy;
    accuracy error;
    accuracy bf16_error; /* of the unquantized bf16 collective on the same inputs */

    bool has_percentiles;
    double p50_seconds, p99_seconds;

    bool has_phases;
    double copy_seconds, wait_seconds, reduce_seconds;
} sample;

#endif
