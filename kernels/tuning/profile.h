/* A tuning profile. For each job (a collective or kernel with given ranks, workers and types), it
 * lists the best tuning for each range of sizes:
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

/* Profiles of every format version up to QC_PROFILE_VERSION must still load. */
enum { QC_PROFILE_VERSION = 2, QC_PROFILE_MAX_JOBS = 4096, QC_PROFILE_MAX_BYTES = 8 << 20 };

/* A loaded profile. Every entry for a kernel is kept. An entry for a collective is kept only if its
 * `place` (how ranks are placed on CPUs) matches qc_profile_load()'s `placement`. The struct holds
 * no pointers, so its bytes can be sent to another rank. */
typedef struct qc_profile qc_profile;

/* Loads a profile, which the caller frees. A missing or damaged file gives QC_ERROR_PROFILE. A
 * profile from another CPU or instruction set, or from a later qcoll, gives QC_OK and a warning,
 * and sets *profile to NULL. `isa` is the instruction set in use, never QC_ISA_AUTO. */
qc_status qc_profile_load(const char *path, qc_isa isa, const char *placement, qc_profile **profile,
                          qc_warnings *warnings);

/* The functions below take NULL for no profile. */

size_t qc_profile_bytes(const qc_profile *profile);
bool qc_profiles_agree(const qc_profile *a, const qc_profile *b);

/* Both functions return the tuning for `elements` input elements per rank, or NULL if there is
 * none. Neither allocates. In the result, a zero field means `auto`, and the call may use a shorter
 * chunk than `chunk_elements`. */
const qc_tuning *qc_profile_find(const qc_profile *profile, const qc_job *job, size_t elements);
const qc_tuning *qc_profile_find_kernel(const qc_profile *profile, const qc_kernel_job *job,
                                        size_t elements);

#endif
