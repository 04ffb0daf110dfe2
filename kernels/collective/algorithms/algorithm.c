#include "collective/algorithms/algorithm.h"

#define INFO(value, name, info) [value] = &(info),
const qc_algorithm_info *const qc_algorithms[QC_ALGORITHM_COUNT + 1] = {
    [QC_ALGORITHM_PER_HOST] = &qc_per_host, QC_ALGORITHMS(INFO)};

const char *qc_algorithm_name(qc_algorithm algorithm) {
    return algorithm == QC_ALGORITHM_PER_HOST ? "per-host" : qc_algorithm_names[algorithm];
}

bool qc_algorithm_runs(qc_algorithm algorithm, qc_op op, int ranks) {
    if (ranks == 1) return algorithm == QC_ALGORITHM_ONE_SHOT;
    return algorithm && qc_algorithms[algorithm]->ops & QC_OP_BIT(op);
}

bool qc_has_algorithms(qc_op op, int ranks) {
    int count = 0;
    for (int algorithm = 0; algorithm < QC_ALGORITHM_COUNT; algorithm++)
        count += qc_algorithm_runs(algorithm, op, ranks);
    return count > 1;
}

static bool can_run(qc_algorithm algorithm, const qc_plan *plan, const qc_setting *setting) {
    const qc_algorithm_info *info = qc_algorithms[algorithm];
    return qc_algorithm_runs(algorithm, plan->job.op, plan->job.ranks) &&
           (!info->can_run || info->can_run(plan, setting));
}

static qc_choice first_choice(const qc_choice *choice, unsigned facts, const qc_plan *plan,
                              const qc_setting *setting) {
    for (; choice->algorithm; choice++)
        if (choice->ops & QC_OP_BIT(plan->job.op) && !(choice->when & ~facts) &&
            (!choice->most_elements || plan->size <= choice->most_elements) &&
            plan->size * plan->element_bytes >= choice->least_bytes &&
            can_run(choice->algorithm, plan, setting))
            break;
    return *choice;
}

qc_choice qc_choose_algorithm(const qc_plan *plan, const qc_setting *setting, qc_algorithm asked) {
    if (can_run(QC_ALGORITHM_PER_HOST, plan, setting)) asked = QC_ALGORITHM_PER_HOST;
    if (can_run(asked, plan, setting)) return (qc_choice){.algorithm = asked};
    const unsigned facts = qc_facts_of(setting, &plan->job, plan->size, plan->call.output_type);
    const qc_choice own = first_choice(setting->machine->choices, facts, plan, setting);
    return own.algorithm ? own : first_choice(qc_usual_choices, facts, plan, setting);
}

void qc_plan_algorithm(qc_plan *plan, qc_algorithm algorithm) {
    plan->tuning.algorithm = algorithm;
    plan->algorithm = qc_algorithms[algorithm];
    plan->shares_slots = plan->algorithm->shares_slots;
    plan->slices = plan->algorithm->slices(plan);
    plan->relays = plan->op->sums && plan->slices > 1 && !plan->op->scatters;
    /* Chunks are rounded to whole groups of plan->sent.group. The per-host algorithm quantizes the
     * sums that cross the network, so give it the group size of their encoding, plan->crossing. */
    if (algorithm == QC_ALGORITHM_PER_HOST) plan->sent.group = plan->crossing.group;
}

int qc_slice_per_rank(const qc_plan *plan) {
    return plan->job.ranks;
}
