/* A profile as it is, and behind this machine's header, without which it would be passed over. */
#include "fuzz.h"
#include "platform/cpu.h"
#include "tuning/profile.h"

static void load(const uint8_t *data, size_t bytes) {
    qc_profile *profile = NULL;
    qc_warnings warnings = {""};
    if (qc_profile_load(input_file(data, bytes), QC_ISA_SCALAR, "numa", &profile, &warnings) !=
        QC_OK) {
        require(!profile && *qc_last_error());
        return;
    }
    require(profile || warnings.text[0]);
    const qc_job job = {QC_ALL_REDUCE, 2, 4, QC_INT8_PT, QC_BF16};
    for (size_t elements = 1; elements < 1U << 30; elements *= 8) {
        const qc_tuning *tuning = qc_profile_find(profile, &job, elements);
        require(!tuning || (tuning->active_workers <= job.workers &&
                            (int)tuning->algorithm < QC_ALGORITHM_COUNT &&
                            tuning->store <= QC_STORE_STREAM_ALL));
    }
    free(profile);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    load(data, bytes);
    char *text = text_printf("qcoll-profile 1\nversion %s\ncpu %s\nisa scalar\n%.*s", qc_version(),
                             qc_cpu_info()->name, (int)bytes, (const char *)data);
    load((const uint8_t *)text, strlen(text));
    free(text);
    return 0;
}
