/* A way to reach the ranks on other hosts. */
#ifndef QC_COLLECTIVE_LINK_H
#define QC_COLLECTIVE_LINK_H

#include "transport/message.h"

/* Each lane's calls come from one thread at a time, in
 * the order of window/message.h. An error breaks the group, with qc_last_error() as the reason. */
typedef struct qc_link qc_link;
struct qc_link {
    int ranks;
    int rank;
    /* For each rank of the whole group, its rank on this host, or -1. */
    int local_ranks[QC_MAX_RANKS];

    /* Starts to send a message to the remote ranks and to receive their matching ones. */
    qc_status (*publish)(qc_link *link, int lane, const uint8_t *slot, const qc_message *message);

    /* Makes progress on the oldest message not yet awaited. Sets *pending to a remote rank that is
     * not done with it. If there is none, sets it to -1 and fills in the remote ranks' entries: the
     * part meant for this rank, and the envelope that came with it. */
    qc_status (*poll)(qc_link *link, int lane, int *pending, const uint8_t **parts,
                      const qc_envelope **envelopes);

    /* The parts of the oldest message will not be read again. */
    void (*release)(qc_link *link, int lane);

    void (*destroy)(qc_link *link);
};

/* The options describe the group of ranks on this host. The comm owns the link, even on failure. */
qc_status qc_comm_create_linked(const qc_comm_options *given, qc_link *link, qc_comm **comm);

#endif
