/* What a checker must define to watch the collectives, compiled again with QC_CHECKED.
 * Calls come from the worker that makes the access. */
#ifndef QC_TRANSPORT_HOOKS_H
#define QC_TRANSPORT_HOOKS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct qc_site {
    const char *file;
    int line;
} qc_site;

typedef enum qc_fault {
    QC_FAULT_NONE,
    QC_FAULT_SKIP_WAIT,      /* a peer's chunk is read without waiting for its flag */
    QC_FAULT_EARLY_SIGNAL,   /* the flag is set before the chunk is written */
    QC_FAULT_REUSE_SLOT,     /* the ring is too short */
    QC_FAULT_OVERLAP_CHUNKS, /* a worker also takes its neighbour's first chunk */
    QC_FAULT_SKIP_COPY,      /* a chunk is published but not written */
    QC_FAULT_SCALE_OVERREAD, /* a whole chunk's scales are copied for a short last chunk */
    QC_FAULT_RELAXED_FLAG,   /* the flag is stored without release */
    QC_FAULT_NO_FENCE,       /* streaming stores are not fenced */
    QC_FAULT_NO_CONFIRM,     /* input is trusted though its rank has failed and may rewrite it */
    QC_FAULT_KEEP_SLOT,      /* a hand-over looks for each message in its sender's window */
    QC_FAULT_FORGET_TURN,    /* each hand-over starts as if no slot had changed hands */
    QC_FAULT_NO_SWITCH,      /* slots change between ring and pairs without a handshake */
    QC_FAULT_SHORT_IN_RING,  /* a short message uses the ring's slots, and skips the handshake */
    QC_FAULT_OWN_LENGTH,     /* an uneven all-to-all is cut into chunks by each rank's own counts */
    QC_FAULT_SKIP_POLL,      /* packets from other hosts are read without waiting for them */
    QC_FAULT_EARLY_COLLECT,  /* a rank copies a per-host result one step before it is ready */
    QC_FAULT_COUNT,
} qc_fault;

/* Says whether the calling worker is to commit this fault. */
bool qc_hook_fault(qc_fault fault);

/* These are called before an access to any buffer: a window, an input or an output. If they return
 * false, the access is left out. */
bool qc_hook_read(const void *start, size_t bytes, qc_site site);
bool qc_hook_write(const void *start, size_t bytes, bool streaming, qc_site site);

void qc_hook_fence(qc_site site);

/* The hooks for flags make the store or the load themselves. */
void qc_hook_flag_store(_Atomic uint32_t *flag, uint32_t value, memory_order order, qc_site site);
uint32_t qc_hook_flag_load(const _Atomic uint32_t *flag, memory_order order, qc_site site);

/* This takes the place of spinning and sleeping, and returns once the flag may differ from `seen`.
 * Returning false gives up the wait, which then fails as a timeout. */
bool qc_hook_wait(const _Atomic uint32_t *flag, uint32_t seen, qc_site site);

/* Notes which chunk the worker is at, so that a report can name it. */
void qc_hook_chunk(size_t chunk);

#endif
