/* The machines' table: what suits each kind of CPU. No other code asks for a vendor or a model. */
#ifndef QC_TUNING_MACHINES_H
#define QC_TUNING_MACHINES_H

#include "platform/cpu.h"
#include "tuning/tuning.h"

/* What can be true of a call. tuning/rule.c finds out which of these are. */
enum {
    QC_TWO_RANKS = 1 << 0,
    QC_SHORT = 1 << 1, /* too short to gain from a second round of messages */
    /* Summing it in slices and sending the sums on is the cheaper way, or else the dearer. */
    QC_CHEAPER_IN_TWO_ROUNDS = 1 << 2,
    QC_CHEAPER_IN_ONE_ROUND = 1 << 3,
    /* These two also require that peers cannot read the input where it is, in qc_comm_buffer(). */
    QC_HAS_FAST_LOOP = 1 << 4,    /* the hand-over has a merged loop for its types */
    QC_HAS_SIMPLE_CODES = 1 << 5, /* its input is codes that are cheap to sum */
};

/* An algorithm for the calls of these ops of which all of `when` is true, up to a size. */
typedef struct qc_choice {
    qc_algorithm algorithm;
    unsigned ops;
    unsigned when;
    size_t most_elements; /* 0 for no limit */
} qc_choice;

enum { QC_MAX_OWN_CHOICES = 2 };

typedef struct qc_machine {
    const char *name;
    /* A CPU gets the first row whose vendor and QC_CPU_ features it has. Zero matches any. */
    qc_vendor vendor;
    unsigned features;

    /* The library passes over the variants of the kernels that need these QC_CPU_ features. */
    unsigned skipped_features;

    /* `auto` tries these before qc_usual_choices. */
    qc_choice choices[QC_MAX_OWN_CHOICES + 1];

    /* By how many elements a hand-over's fetching leads its work. The second is for a step that
     * both makes a result and offers, which has the most buffers to fetch from. */
    size_t lead, busy_lead;
    bool halves_tiles;     /* a hand-over that makes a result fetches for half a tile at a time */
    bool prefetches_input; /* in a hand-over of plain floats, this rank's own */
} qc_machine;

extern const qc_machine qc_machines[];

/* Like a machine's own choices, these end with a zero row. */
extern const qc_choice qc_usual_choices[];

const qc_machine *qc_find_machine(qc_vendor vendor, unsigned features);
const qc_machine *qc_this_machine(void);

#endif
