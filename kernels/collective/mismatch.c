/* Writes the error message for two ranks whose calls differ. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "collective/algorithms/algorithm.h"
#include "collective/transport.h"

enum { TERM_COUNT = 16 };

typedef struct term {
    const char *name;
    char value[24];
} term;

static term number(const char *name, uint64_t value) {
    term made = {name, ""};
    snprintf(made.value, sizeof made.value, "%" PRIu64, value);
    return made;
}

static term digest(const char *name, uint64_t value) {
    term made = {name, ""};
    snprintf(made.value, sizeof made.value, "digest %016" PRIx64, value);
    return made;
}

static term word(const char *name, const char *value) {
    term made = {name, ""};
    snprintf(made.value, sizeof made.value, "%s", value);
    return made;
}

/* Lists a call's settings. Only the first difference is reported, so a setting comes before those
 * derived from it: for example, the size comes before the chunk. */
static void list_terms(const qc_signature *call, term *terms) {
    const term listed[TERM_COUNT] = {
        word("the op", qc_op_names[call->op]),
        number("the tag or dtype", call->tag),
        word("the slices", call->is_uneven ? "counts" : "even ones"),
        number("the size", call->is_uneven ? 0 : call->elements),
        digest("the counts", call->elements),
        number("the root", call->root),
        word("the reduction", qc_reduction_names[call->reduction]),
        word("the sum", qc_sum_names[call->sum]),
        word("the format", qc_encodings[call->sent].name),
        number("the format's group", call->group),
        word("the input type", qc_type_names[call->input_type]),
        word("the format's mx rule", qc_mx_rule_names[call->mx_rule]),
        word("the output type", qc_type_names[call->output_type]),
        word("the algorithm", call->is_custom ? "custom" : qc_algorithm_name(call->algorithm)),
        number("the active workers", call->active_workers),
        number("the chunk", call->chunk_elements),
    };
    memcpy(terms, listed, sizeof listed);
}

qc_status qc_fail_mismatch(int rank, const qc_signature *own, int peer,
                           const qc_signature *theirs) {
    term ours[TERM_COUNT], others[TERM_COUNT];
    list_terms(own, ours);
    list_terms(theirs, others);
    int i = 0;
    while (i < TERM_COUNT - 1 && !strcmp(ours[i].value, others[i].value))
        i++;
    return qc_fail(QC_ERROR_MISMATCH, "ranks disagree on %s: rank %d has %s, rank %d has %s",
                   ours[i].name, rank, ours[i].value, peer, others[i].value);
}
