/* Makes every rank tune its calls by rank 0's profile, cache sizes and kind of CPU. */
#include <stdlib.h>
#include <string.h>

#include "collective/comm.h"

/* The header of the data that rank 0 sends to the other ranks. Rank 0's profile follows it. */
typedef struct header {
    qc_caches caches;
    ptrdiff_t machine;
} header;

qc_status qc_pack_tuning(const qc_comm *comm, qc_packed_tuning *packed) {
    const size_t profile_bytes = qc_profile_bytes(comm->profile);
    header *start = malloc(sizeof *start + profile_bytes);
    *packed = (qc_packed_tuning){start, sizeof *start + profile_bytes};
    if (!start) return qc_fail_errno("allocate the tuning");
    *start = (header){comm->setting.caches, comm->setting.machine - qc_machines};
    if (profile_bytes) memcpy(start + 1, comm->profile, profile_bytes);
    return QC_OK;
}

qc_status qc_follow_tuning(qc_comm *comm, qc_packed_tuning packed) {
    const header *start = packed.start;
    const qc_caches *caches = &start->caches, *own = &comm->setting.caches;
    if (caches->l2_bytes != own->l2_bytes || caches->l3_bytes != own->l3_bytes)
        qc_warn(&comm->warnings,
                "rank %d has L2 and L3 caches of %zu and %zu KiB, but is tuned for rank 0's of %zu "
                "and %zu KiB",
                comm->rank, own->l2_bytes >> 10, own->l3_bytes >> 10, caches->l2_bytes >> 10,
                caches->l3_bytes >> 10);
    comm->setting.caches = *caches;
    comm->setting.machine = &qc_machines[start->machine];

    const size_t profile_bytes = packed.bytes - sizeof *start;
    const qc_profile *profile = profile_bytes ? (const void *)(start + 1) : NULL;
    if (qc_profiles_agree(profile, comm->profile)) return QC_OK;
    qc_warn(&comm->warnings,
            profile ? "rank %d was not given the profile of rank 0, but follows it"
                    : "rank %d leaves its profile unused, since rank 0 has none",
            comm->rank);
    free(comm->profile);
    comm->profile = profile ? malloc(profile_bytes) : NULL;
    if (profile && !comm->profile) return qc_fail_errno("allocate the profile");
    if (profile) memcpy(comm->profile, profile, profile_bytes);
    return QC_OK;
}
