/* The runner's state, shared by the files that implement runner.h. */
#ifndef HARNESS_RUNNER_LEADER_H
#define HARNESS_RUNNER_LEADER_H

#include "runner/crew.h"
#include "runner/runner.h"

enum { LAUNCH_COUNT = LAUNCH_MPI + 1 };

/* Cases that are equal in all of this can use the same group. */
typedef struct group_key {
    int ranks, workers, memory, spin_us;
    size_t window_bytes, buffer_bytes;
    qc_isa isa;
    bool huge_pages;
    uint64_t profile_serial;
    char place[PLACE_BYTES];
} group_key;

/* A launch's ranks, and what they have kept from earlier cases. */
typedef struct team {
    crew *ranks; /* NULL for MPI if no case asks for it */
    group_key group;
    uint64_t group_serial;
    size_t held_bytes[QC_MAX_RANKS];
} team;

struct runner {
    request *asked;
    runner_settings settings;
    machine *host;
    rank_files *files;
    stage on;
    mpi_job job;
    team teams[LAUNCH_COUNT];
    report *reports; /* of the last order, by rank */
    size_t available_bytes;

    char *profile;
    uint64_t profile_serial;
    void *histories; /* a search tree of what is known about the cases measured so far */
    void *said;      /* a search tree of lines */
};

/* Has a case's ranks load it and join, within the memory bound. Completes `task` for the orders
 * that follow. */
bool stage_case(runner *r, order *task, problem *why);

/* Gives an order to the ranks of its case, and leaves their reports in the runner. */
bool give_order(runner *r, order *task, order_kind kind, problem *why);

/* Opens the --data files, and sets the axes that they decide. */
bool open_data_files(runner *r, problem *why);
bool data_files_fit(const rank_files *files, const bench_case *c, problem *why);

/* These two read the reports of ORDER_INSPECT. */
void note_placement(runner *r, const bench_case *c, sample *result);
verdict gather_verdict(const runner *r, int ranks);

void note_verdict(const verdict *verified, sample *result);

#endif
