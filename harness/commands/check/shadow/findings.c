#include "commands/check/shadow/findings.h"

#include <string.h>

static bool same_party(const qc_access *a, const qc_access *b) {
    return a->thread == b->thread && a->round == b->round && a->write == b->write &&
           a->site.line == b->site.line && a->site.file == b->site.file;
}

static size_t end_of(const qc_finding *finding) {
    return finding->bytes.first + finding->bytes.count;
}

static bool can_merge(const qc_finding *a, const qc_finding *b) {
    return a->bytes.region == b->bytes.region && a->bytes.first <= end_of(b) &&
           b->bytes.first <= end_of(a) && a->gap == b->gap && a->has_earlier == b->has_earlier &&
           same_party(&a->earlier, &b->earlier) && same_party(&a->later, &b->later);
}

static void merge(qc_finding *into, const qc_finding *other) {
    const size_t end = end_of(into) > end_of(other) ? end_of(into) : end_of(other);
    if (other->bytes.first < into->bytes.first) *into = *other;
    into->bytes.count = end - into->bytes.first;
}

void qc_findings_add(qc_findings *findings, const qc_finding *finding) {
    qc_finding *kept = findings->kept[finding->hazard];
    size_t *count = &findings->counts[finding->hazard];
    size_t index = 0;
    while (index < *count && !can_merge(&kept[index], finding))
        index++;
    if (index == QC_KEPT_FINDINGS) {
        findings->dropped++;
        return;
    }
    if (index == *count) {
        kept[(*count)++] = *finding;
        return;
    }
    merge(&kept[index], finding);

    /* The merged range may now touch later entries, so merge those too. */
    for (size_t i = *count - 1; i > index; i--) {
        if (!can_merge(&kept[index], &kept[i])) continue;
        merge(&kept[index], &kept[i]);
        memmove(&kept[i], &kept[i + 1], (--*count - i) * sizeof *kept);
    }
}

size_t qc_findings_count(const qc_findings *findings) {
    size_t count = 0;
    for (int hazard = 0; hazard < QC_HAZARD_COUNT; hazard++)
        count += findings->counts[hazard];
    return count;
}
