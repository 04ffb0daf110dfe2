/* A tuning profile: for each job, the best tuning by size range. */
#ifndef QC_PROFILE_PROFILE_H
#define QC_PROFILE_PROFILE_H

#include "platform/error.h"
#include "profile/tuning.h"

typedef struct qc_profile qc_profile;

/* A missing or damaged file is QC_ERROR_PROFILE. One from another CPU, instruction set or version
 * gives QC_OK, NULL and a warning. `isa` is the one in use, never QC_ISA_AUTO. */
qc_status qc_profile_load(const char *path, qc_isa isa, qc_profile **profile,
                          qc_warnings *warnings);

void qc_profile_free(qc_profile *profile);

/* The tuning for this many input elements per rank, or NULL. Allocates nothing. */
const qc_tuning *qc_profile_find(const qc_profile *profile, const qc_job *job, size_t elements);

#endif
