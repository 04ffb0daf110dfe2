/* Runs a series of calls through the checked build of the collectives, and says what went wrong. */
#ifndef HARNESS_COMMANDS_CHECK_CHECKED_CHECK_H
#define HARNESS_COMMANDS_CHECK_CHECKED_CHECK_H

#include "commands/check/checked/series.h"
#include "commands/check/shadow/findings.h"
#include "platform/error.h"

enum { QC_CALLER = -1, QC_NO_CHUNK = -1, QC_EVERY_RANK = -1 };

/* A finding is a bug that the checker has seen. Its kind is either a qc_hazard, which the race
 * detector reports, or one of the values below. */
enum {
    QC_DEADLOCK = QC_HAZARD_COUNT,
    QC_PACKET_MISUSE,
    QC_FAILED_CALL,
    QC_WRONG_RESULT,
    QC_KIND_COUNT
};

typedef struct qc_kind_info {
    const char *name;
    const char *reason; /* the default explanation, which a finding may replace */
    bool is_race;
} qc_kind_info;

extern const qc_kind_info qc_kinds[QC_KIND_COUNT];
extern const char *const qc_fault_names[QC_FAULT_COUNT + 1]; /* ends with NULL */

typedef struct qc_party {
    int rank;
    int worker;    /* a worker's index, or QC_CALLER for the program that makes the calls */
    uint32_t call; /* the call's number in the series, from 1 */
    int64_t chunk;
    qc_site site;
    const char *action; /* a verb for messages, such as "reads" */
} qc_party;

typedef struct qc_explained {
    int kind;
    qc_gap gap;
    int owner;       /* the rank that owns `buffer` */
    char buffer[48]; /* the name of the buffer involved, such as "output"; "" if none is */
    size_t first_byte, bytes;
    int party_count;
    qc_party parties[2]; /* who did what to cause the finding, the earlier action first */
    char reason[QC_MESSAGE_BYTES];
} qc_explained;

typedef struct qc_verdict {
    qc_step *steps;
    int host_of[QC_MAX_RANKS];
    uint32_t calls_made;
    uint32_t ranks_given_up; /* how many timeouts the checker caused by pausing a worker */
    int faulty_rank;         /* the rank in which qc_check() planted `fault`, or QC_EVERY_RANK */
    uint64_t accesses;
    size_t shadow_bytes;
    bool shadow_exhausted;

    qc_explained findings[QC_KIND_COUNT][QC_KEPT_FINDINGS];
    size_t counts[QC_KIND_COUNT];
    bool more_findings; /* there were more findings than could be kept */
} qc_verdict;

/* Runs a series of calls, and starts no new call once there is a finding. QC_OK means that the
 * check was completed, not that it found nothing. Free the verdict even on failure. */
qc_status qc_check(const qc_series *series, qc_fault fault, size_t shadow_limit_bytes,
                   qc_verdict *verdict);
void qc_verdict_free(qc_verdict *verdict);

size_t qc_verdict_count(const qc_verdict *verdict);

#endif
