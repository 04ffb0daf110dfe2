/* $QCOLL_RECORD: how often each kind of call is made, how long it takes, and who is waited for.
 *
 * Every rank counts its calls, and rank 0 picks a sample of them to time. In a timed call each rank
 * notes when it entered, and rank 0 adds up the times. Recording adds no messages, so a rank that
 * is not recording does no harm: its times are just left out. */
#ifndef QC_COLLECTIVE_RECORD_H
#define QC_COLLECTIVE_RECORD_H

#include <stdio.h>

#include "collective/record_file.h"
#include "platform/wait.h"
#include "transport/message.h"
#include "tuning/tuning.h"

enum { QC_RECORD_MAX_KINDS = 4096 };

/* Only the thread that makes the calls changes a counter. The thread that writes the file reads it
 * at any time. */
typedef _Atomic uint64_t qc_counter;

static inline uint64_t qc_counter_add(qc_counter *counter, uint64_t more) {
    const uint64_t sum = QC_LOAD(counter) + more;
    QC_STORE(counter, sum);
    return sum;
}

/* The count and the times of one kind of call. Calls are of one kind if they have the same op,
 * size, types and settings. */
typedef struct qc_tally {
    qc_counter calls;
    uint64_t next_timed; /* the value of `calls` at which a call is next timed */
    /* Each untimed call is assumed to take as long as the next timed one. So total_ns and
     * waiting_ns are estimates, for the `covered` calls up to and including the last timed one. */
    qc_counter covered, total_ns, waiting_ns;
    qc_counter timed;
    atomic_bool in_place, zero_copy; /* in the last timed call */
    qc_op op;
    qc_call call; /* the calls' size, types and settings; its pointers are NULL */
    /* Calls with unequal slices share a tally whatever their size, since sizes seldom repeat. */
    bool is_uneven;
    /* For calls with unequal slices: the length of the longest slice, and the elements in all
     * ranks' inputs, each summed over the calls. */
    qc_counter longest, total;
} qc_tally;

typedef struct qc_recorder {
    struct qc_record_writer *writer; /* the thread that writes the file; only rank 0 has one */
    uint32_t timed;
    atomic_bool is_timing; /* a timed call is under way */
    uint64_t random;
    qc_counter first_ns, last_ns;     /* the start of the first timed call, the end of the last */
    qc_counter late_ns[QC_MAX_RANKS]; /* by rank: how long others waited when it arrived last */
    /* For each rank on another host, the time from the end of its previous call to the start of the
     * current one. */
    uint64_t away_ns[QC_MAX_RANKS];

    _Atomic size_t kinds;
    /* A hash table that finds a call's tally. An entry is 1 + a position in `tallies`, or 0 if
     * empty. */
    uint16_t index[2 * QC_RECORD_MAX_KINDS];
    qc_tally others; /* the calls whose kind found no room in `tallies` */
    qc_tally tallies[QC_RECORD_MAX_KINDS];
} qc_recorder;

/* Starts recording if $QCOLL_RECORD is set. A failure causes only a warning. */
void qc_record_start(qc_comm *comm);
void qc_record_stop(qc_comm *comm, bool inherited);

/* Writes the final counts of all this process's communicators to the record file. This runs by
 * itself at exit(), but not at _exit(). */
void qc_record_finish_all(void);

qc_tally *qc_record_find(qc_recorder *recorder, qc_op op, const qc_call *call, bool is_uneven);

/* How unequal a call's slices are: the length of the longest, and the total elements in all ranks'
 * inputs. */
typedef struct qc_spread {
    size_t longest, total;
} qc_spread;

static inline void qc_record_spread(qc_tally *tally, qc_spread spread) {
    qc_counter_add(&tally->longest, spread.longest);
    qc_counter_add(&tally->total, spread.total);
}

/* Counts a call, and returns whether this one is to be timed. */
static inline bool qc_record_count(qc_tally *tally) {
    return qc_counter_add(&tally->calls, 1) == tally->next_timed;
}

void qc_record_time(qc_comm *comm, void (*run)(qc_comm *), bool in_place);

/* Notes how long each rank on another host spent between calls. That time is in the header of the
 * rank's message, envelopes[rank]. */
void qc_record_envelopes(const qc_comm *comm, const qc_envelope *const *envelopes);

/* Adds a warning to the communicator if an update of the record file has failed. */
void qc_record_warn(qc_comm *comm);

/* Prints the communicator's section of the record file, except for the opening "communicator id=...
 * started=..." and the closing "end". Only the first `most_kinds` kinds of call get their own
 * lines. The rest are added to the line "others". */
void qc_record_print(const qc_comm *comm, uint64_t idle_ns, size_t most_kinds, FILE *stream);

#endif
