/* A tuning profile: for each job, the best tuning by size range.
 *
 *     qcoll-profile 2
 *     version 0.3.0
 *     cpu Intel(R) Xeon(R) Processor (family 6 model 85)
 *     isa avx512
 *     job op=all-reduce ranks=4 workers=8 format=int8/pt in=bf16 place=numa
 *       elements=1024..92681 chunk=4096 active-workers=3 algorithm=one-shot store=auto # comment
 *     kernel op=fused ranks=4 workers=1 in=int8/pt out=bf16
 *       elements=256K..4M prefetch=2K block=auto store=cached
 *     end
 *
 * Version 2 added kernels and algorithm=hand-over.
 */
#ifndef QC_TUNING_PROFILE_H
#define QC_TUNING_PROFILE_H

#include "platform/error.h"
#include "tuning/tuning.h"

/* Every format version up to this one must keep opening. */
enum { QC_PROFILE_VERSION = 2, QC_PROFILE_MAX_JOBS = 4096, QC_PROFILE_MAX_BYTES = 8 << 20 };

/* A loaded profile: its entries for kernels, and for collectives at one --place. It holds no
 * pointers, so its bytes can be sent to another rank. */
typedef struct qc_profile qc_profile;

/* Loads a profile, which the caller frees. A missing or damaged file is QC_ERROR_PROFILE. One from
 * another CPU or instruction set, or from a later qcoll, gives QC_OK, NULL and a warning. `isa` is
 * the instruction set in use, never QC_ISA_AUTO. */
qc_status qc_profile_load(const char *path, qc_isa isa, const char *placement, qc_profile **profile,
                          qc_warnings *warnings);

/* The functions below take NULL for no profile. */

size_t qc_profile_bytes(const qc_profile *profile);
bool qc_profiles_agree(const qc_profile *a, const qc_profile *b);

/* Return the tuning for this many input elements per rank, or NULL, without allocating. A zero
 * field means `auto`, and the chunk is an upper bound. */
const qc_tuning *qc_profile_find(const qc_profile *profile, const qc_job *job, size_t elements);
const qc_tuning *qc_profile_find_kernel(const qc_profile *profile, const qc_kernel_job *job,
                                        size_t elements);

#endif
