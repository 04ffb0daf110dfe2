/* The hooks through which `qcoll check` watches the collectives for data races. For that command,
 * the collectives are compiled a second time with QC_CHECKED. Each hook runs on the thread of the
 * worker that it reports on. */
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

/* The bugs that `qcoll check --inject` can plant. The columns are the enum value, the name, whether
 * every rank gets the bug (true) or only one rank, and the bug's effect. */
#define QC_FAULTS(FAULT)                                                                           \
    FAULT(SKIP_WAIT, "skip-wait", false, "a chunk is read without waiting for its flag")           \
    FAULT(EARLY_SIGNAL, "early-signal", false, "the flag is set before the chunk is written")      \
    FAULT(REUSE_SLOT, "reuse-slot", true, "the ring is too short")                                 \
    FAULT(OVERLAP_CHUNKS, "overlap-chunks", true, "a worker takes its neighbour's chunk too")      \
    FAULT(SKIP_COPY, "skip-copy", false, "a chunk is published but not written")                   \
    FAULT(SCALE_OVERREAD, "scale-overread", true, "a short chunk copies a whole one's scales")     \
    FAULT(RELAXED_FLAG, "relaxed-flag", false, "the flag is stored without release")               \
    FAULT(NO_FENCE, "no-fence", false, "streaming stores are not fenced")                          \
    FAULT(NO_CONFIRM, "no-confirm", true, "the input of a rank that failed is trusted")            \
    FAULT(KEEP_SLOT, "keep-slot", true, "a hand-over looks only in the sender's window")           \
    FAULT(FORGET_TURN, "forget-turn", true, "a hand-over forgets which slots changed hands")       \
    FAULT(NO_SWITCH, "no-switch", true, "slots are paired or unpaired without a handshake")        \
    FAULT(SHORT_IN_RING, "short-in-ring", true, "a short message uses slots that may be paired")   \
    FAULT(OWN_LENGTH, "own-length", true, "each rank cuts an uneven call by its own counts")       \
    FAULT(SKIP_POLL, "skip-poll", false, "another host's packet is read without waiting")          \
    FAULT(EARLY_COLLECT, "early-collect", false, "a per-host sum is copied one step too early")

#define QC_FAULT_VALUE(value, ...) QC_FAULT_##value,
typedef enum qc_fault { QC_FAULT_NONE, QC_FAULTS(QC_FAULT_VALUE) QC_FAULT_COUNT } qc_fault;

/* Returns whether this bug is planted in the calling worker's rank. */
bool qc_hook_fault(qc_fault fault);

/* These are called before an access to any buffer: a window, an input or an output. If they return
 * false, the access is left out. */
bool qc_hook_read(const void *start, size_t bytes, qc_site site);
bool qc_hook_write(const void *start, size_t bytes, bool streaming, qc_site site);

void qc_hook_fence(qc_site site);

/* These two hooks perform and record an atomic store or load of a flag, a word in shared memory by
 * which one rank signals to another. */
void qc_hook_flag_store(_Atomic uint32_t *flag, uint32_t value, memory_order order, qc_site site);
uint32_t qc_hook_flag_load(const _Atomic uint32_t *flag, memory_order order, qc_site site);

/* Replaces the library's spinning and sleeping. Returns true once the flag may differ from `seen`,
 * or false to make the wait fail as a timeout. */
bool qc_hook_wait(const _Atomic uint32_t *flag, uint32_t seen, qc_site site);

/* Notes which chunk the worker is at, so that a report can name it. */
void qc_hook_chunk(size_t chunk);

#endif
