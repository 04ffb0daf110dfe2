/* A list of the race detector's findings. Repeats of a finding on adjacent bytes are merged. */
#ifndef HARNESS_COMMANDS_CHECK_SHADOW_FINDINGS_H
#define HARNESS_COMMANDS_CHECK_SHADOW_FINDINGS_H

#include "commands/check/shadow/access.h"

/* This many findings are kept for each qc_hazard, so that a bug's many side effects cannot crowd
 * out the finding that shows its cause. */
enum { QC_KEPT_FINDINGS = 16 };

typedef struct qc_findings {
    qc_finding kept[QC_HAZARD_COUNT][QC_KEPT_FINDINGS];
    size_t counts[QC_HAZARD_COUNT];
    size_t dropped; /* how many findings were dropped because their list was full */
} qc_findings;

/* Adds a finding. Two findings merge if their bytes touch or overlap and their accesses differ only
 * in qc_access.label. The merged finding keeps the labels of the one that starts first in
 * memory. */
void qc_findings_add(qc_findings *findings, const qc_finding *finding);

size_t qc_findings_count(const qc_findings *findings);

#endif
