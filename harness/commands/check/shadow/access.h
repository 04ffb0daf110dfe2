/* The types that describe an access to memory, and what can be wrong with one. */
#ifndef HARNESS_COMMANDS_CHECK_SHADOW_ACCESS_H
#define HARNESS_COMMANDS_CHECK_SHADOW_ACCESS_H

#include "transport/hooks.h"

typedef struct qc_bytes {
    int region;
    size_t first;
    size_t count;
} qc_bytes;

typedef struct qc_access {
    qc_site site;
    int thread;
    /* The number of the call that makes the access. Reading bytes that were last written in an
     * earlier round is reported as QC_STALE. */
    uint32_t round;
    int64_t label; /* the chunk being processed; only copied into findings */
    bool write;
    bool streaming; /* a write that other threads see only after this thread's fence */
    /* True if the access is to a call's output. Within a call, only one thread may write a given
     * byte of the output, and the byte must be written before it is read. */
    bool result;
} qc_access;

typedef enum qc_hazard {
    QC_OUT_OF_BOUNDS,
    QC_RESULT_OVERLAP,
    QC_WRITE_WRITE,
    QC_READ_WRITE,
    QC_WRITE_READ,
    QC_NEVER_WRITTEN,
    QC_STALE,
    QC_RESULT_MISSING,
    QC_HAZARD_COUNT,
} qc_hazard;

/* Why one access does not happen before another. */
typedef enum qc_gap {
    QC_GAP_NONE,     /* it does happen before */
    QC_GAP_NO_EDGE,  /* no chain of stores and loads of atomic flags links the accesses */
    QC_GAP_RELAXED,  /* such a chain exists, but has a relaxed store or load in it */
    QC_GAP_NO_FENCE, /* a streaming store was released without a fence */
} qc_gap;

typedef struct qc_finding {
    qc_hazard hazard;
    qc_bytes bytes;
    bool has_earlier;
    qc_access earlier;
    qc_access later;
    qc_gap gap;
    qc_site relaxed; /* for QC_GAP_RELAXED, the last relaxed store or load in the chain */
} qc_finding;

#endif
