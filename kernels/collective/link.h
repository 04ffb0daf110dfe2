/* A way to reach the ranks on other hosts. */
#ifndef QC_COLLECTIVE_LINK_H
#define QC_COLLECTIVE_LINK_H

#include "transport/message.h"

/* Each worker's calls come from one thread at a time, in the order of transport/message.h, and
 * `number` counts its messages. An error breaks the communicator, with qc_last_error() as the
 * reason. */
typedef struct qc_link qc_link;
struct qc_link {
    int ranks;
    int rank;
    /* For each rank of all hosts, its rank on this host, or -1. */
    int local_ranks[QC_MAX_RANKS];

    /* Starts to send a message to the remote ranks and to receive their matching ones. */
    qc_status (*publish)(qc_link *link, int worker, uint32_t number, const uint8_t *slot,
                         const qc_message *message);

    /* Makes progress on a message. Sets *pending to a remote rank that is not done with it. If
     * there is none, sets it to -1 and fills in the remote ranks' entries: the part meant for this
     * rank, and its envelope. These last until the worker publishes number + QC_IN_FLIGHT. */
    qc_status (*poll)(qc_link *link, int worker, uint32_t number, int *pending,
                      const uint8_t **parts, const qc_envelope **envelopes);

    void (*destroy)(qc_link *link);
};

/* The options describe the ranks on this host. The comm owns the link, even on failure. */
qc_status qc_comm_create_linked(const qc_comm_options *given, qc_link *link, qc_comm **comm);

#endif
