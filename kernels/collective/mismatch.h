#ifndef QC_COLLECTIVE_MISMATCH_H
#define QC_COLLECTIVE_MISMATCH_H

#include "transport/message.h"

/* Fails with the first thing that two ranks' calls differ in. */
qc_status qc_fail_mismatch(int rank, const qc_signature *own, int peer, const qc_signature *theirs);

#endif
