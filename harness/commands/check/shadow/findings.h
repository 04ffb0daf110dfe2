/* A list of findings in which neighbouring bytes merge. */
#ifndef HARNESS_COMMANDS_CHECK_SHADOW_FINDINGS_H
#define HARNESS_COMMANDS_CHECK_SHADOW_FINDINGS_H

#include "commands/check/shadow/access.h"

/* Per hazard, so that the many effects of a fault cannot crowd out its cause. */
enum { QC_KEPT_FINDINGS = 16 };

typedef struct qc_findings {
    qc_finding kept[QC_HAZARD_COUNT][QC_KEPT_FINDINGS];
    size_t counts[QC_HAZARD_COUNT];
    size_t dropped; /* reports that found their list full */
} qc_findings;

/* Findings merge if their bytes touch and they differ in nothing else but labels. The labels of
 * the lowest bytes stay. */
void qc_findings_add(qc_findings *findings, const qc_finding *finding);

size_t qc_findings_count(const qc_findings *findings);

#endif
