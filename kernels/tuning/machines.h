/* The machines' table: what suits each kind of CPU. No other code asks for a vendor or a model. */
#ifndef QC_TUNING_MACHINES_H
#define QC_TUNING_MACHINES_H

#include "platform/cpu.h"
#include "tuning/tuning.h"

/* The properties of a call by which `auto` chooses its algorithm. */
enum {
    QC_TWO_RANKS = 1 << 0,
    QC_SHORT = 1 << 1, /* too short to gain from a second round of messages */
    /* Which is cheaper: two rounds (sum a slice, then share the sums) or one (sum everything). */
    QC_CHEAPER_IN_TWO_ROUNDS = 1 << 2,
    QC_CHEAPER_IN_ONE_ROUND = 1 << 3,
    /* The next two bits are never set if peers could read the input from qc_comm_buffer(). */
    QC_HAS_FAST_LOOP = 1 << 4,    /* the types are plain, or one loop quantizes and sums them */
    QC_HAS_SIMPLE_CODES = 1 << 5, /* the input is codes that are cheap to sum */
};

/* A rule: use `algorithm` for a call of one of `ops` that has all the properties in `when`. */
typedef struct qc_choice {
    qc_algorithm algorithm;
    unsigned ops;
    unsigned when;
    size_t most_elements; /* 0 for no limit */
    size_t least_bytes;
    qc_store store_apart; /* the kind of store if the ranks use several L3 caches, or else auto */
} qc_choice;

enum { QC_MAX_OWN_CHOICES = 2 };

typedef struct qc_machine {
    const char *name;
    /* A CPU gets the first row whose vendor and QC_CPU_ features it has. Zero matches any. */
    qc_vendor vendor;
    unsigned features;

    /* The library passes over the variants of the kernels that need these QC_CPU_ features. */
    unsigned skipped_features;

    /* This CPU's own rules for choosing an algorithm, which come before the common ones. */
    qc_choice choices[QC_MAX_OWN_CHOICES + 1];

    /* How many elements ahead a hand-over prefetches. busy_lead applies to a step that both sums
     * one chunk and sends another, and so has the most buffers to fetch. */
    size_t lead, busy_lead;
    size_t moved_lead;         /* the same in bytes, for a step that only moves data */
    bool halves_tiles;         /* a summing hand-over prefetches in bursts of half the size */
    bool prefetches_input;     /* a hand-over of floats also prefetches this rank's input */
    int memory_prefetch_bytes; /* how far a copy, a cast or a sum prefetches from memory, if not as
                                  usual */
    /* memcpy's string moves overwrite lines that other cores hold faster than a loop of vectors
     * can, since they never fetch them. They do best in long pieces. */
    bool prefers_memcpy;
} qc_machine;

extern const qc_machine qc_machines[];

/* The rules for choosing an algorithm that apply to every CPU. The list ends with a zero row. */
extern const qc_choice qc_usual_choices[];

/* Returns the longest input of floats, in elements, that two ranks hand over whole if they send it
 * as `sent`. Each sums half of a longer one, and they swap the sums in a second round. */
size_t qc_most_in_one_round(qc_encoding sent);

const qc_machine *qc_find_machine(qc_vendor vendor, unsigned features);
const qc_machine *qc_this_machine(void);

#endif
