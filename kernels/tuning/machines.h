/* The table of settings that suit each kind of CPU. No other code makes a choice by CPU vendor or
 * model. */
#ifndef QC_TUNING_MACHINES_H
#define QC_TUNING_MACHINES_H

#include "platform/cpu.h"
#include "tuning/tuning.h"

/* The properties of a call by which `auto` chooses its algorithm. */
enum {
    QC_TWO_RANKS = 1 << 0,
    QC_SHORT = 1 << 1, /* the input is too short to be worth a second wait for the peers */
    /* Exactly one of the next two bits is set. In two rounds, each rank sums a slice and then
     * shares its sums. In one round, each rank sums everything. */
    QC_CHEAPER_IN_TWO_ROUNDS = 1 << 2,
    QC_CHEAPER_IN_ONE_ROUND = 1 << 3,
    /* The next two bits favour the hand-over. They are never set if peers could read the input in
     * place, from the shared memory of qc_comm_buffer(). */
    QC_HAS_FAST_LOOP = 1 << 4,    /* data is sent as it is, or one loop quantizes and sums it */
    QC_HAS_SIMPLE_CODES = 1 << 5, /* the input is codes that are cheap to sum */
};

/* A rule: use `algorithm` for a call of one of `ops` that has all the properties in `when`. */
typedef struct qc_choice {
    qc_algorithm algorithm;
    unsigned ops;
    unsigned when;
    size_t most_elements; /* the longest input that the rule applies to, or 0 for no limit */
    size_t least_bytes;
    /* Whether stores bypass the cache if the ranks span several L3 caches. With QC_STORE_AUTO, they
     * do so only if the data does not fit in the caches. */
    qc_store store_apart;
} qc_choice;

enum { QC_MAX_OWN_CHOICES = 2 };

typedef struct qc_machine {
    const char *name;
    /* A CPU uses the first row of qc_machines whose vendor it matches and whose QC_CPU_ features it
     * has. A zero field matches any CPU. */
    qc_vendor vendor;
    unsigned features;

    /* Kernels that need any of these QC_CPU_ features are not used, even if the CPU has them. */
    unsigned skipped_features;

    /* This CPU's own rules for choosing an algorithm. They are tried before qc_usual_choices. */
    qc_choice choices[QC_MAX_OWN_CHOICES + 1];

    /* How many elements ahead a hand-over prefetches. busy_lead replaces `lead` in a step that both
     * sums one chunk and sends another, since such a step has the most buffers to fetch. */
    size_t lead, busy_lead;
    size_t moved_lead;     /* as `lead`, but in bytes, for a step that only moves data */
    bool halves_tiles;     /* a summing hand-over prefetches 64 elements at a time, not 128 */
    bool prefetches_input; /* a hand-over of floats also prefetches this rank's input */
    /* The prefetch distance of a copy, cast or sum whose data is in main memory, or 0 for the
     * default. */
    int memory_prefetch_bytes;
    /* Set if memcpy beats a vector loop at overwriting cache lines that other cores hold. memcpy's
     * string instructions can overwrite a line without fetching it, which helps only in long
     * copies. */
    bool prefers_memcpy;
} qc_machine;

extern const qc_machine qc_machines[];

/* The rules for choosing an algorithm that apply to every CPU. The list ends with a zero row. */
extern const qc_choice qc_usual_choices[];

/* Returns the longest float input, in elements, that a hand-over between two ranks sums in one
 * round. `sent` is the encoding in which the input is sent. For a longer input, each rank sums
 * half, and they swap the sums in a second round. */
size_t qc_most_in_one_round(qc_encoding sent);

const qc_machine *qc_find_machine(qc_vendor vendor, unsigned features);
const qc_machine *qc_this_machine(void);

#endif
