/* qcoll's own protocol: chunks stream through a short ring, so that a peer reads them while they
 * are still in a cache, and a rank reads its own part straight from the input. */
#ifndef QC_COLLECTIVE_STREAM_H
#define QC_COLLECTIVE_STREAM_H

#include "collective/transport.h"

/* One worker's share of the planned call. */
void qc_stream_run(qc_worker *worker);

/* The same for a rank with no peer and nothing to quantize, which needs no message. */
void qc_stream_alone(qc_worker *worker);

#endif
