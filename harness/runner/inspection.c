/* Combines what the ranks report about their settings, cores and outputs into a `sample`, the
 * record of one repetition. */
#include "runner/leader.h"

#include <string.h>

void say_once(runner *r, const char *line) {
    if (!text_list_has(&r->said, line)) say("%s", text_list_add(&r->said, "%s", line));
}

/* Prints a rank's warnings. Those about failing to bind memory to a NUMA node are replaced by a
 * single line. */
static void pass_on_warnings(runner *r, inspection *found) {
    for (char *rest = found->warnings; rest;) {
        const char *line = strsep(&rest, "\n");
        if (*line && !(found->unbound && strstr(line, "unbound"))) say_once(r, line);
    }
    if (found->unbound)
        say_once(r, "binding memory to NUMA nodes is denied here; such rows are marked unbound");
}

/* Appends one rank's numbers to a text such as "0-3|4-7", which ends in "..." if it overflows. */
static void append_list(char *text, size_t size, int index, const int *numbers, int count) {
    AUTO_FREE char *list = number_list_text(numbers, count);
    const size_t used = strlen(text);
    if ((size_t)snprintf(text + used, size - used, "%s%s", index ? "|" : "", list) >= size - used)
        memcpy(text + size - sizeof "...", "...", sizeof "...");
}

static void note_resolved(const runner *r, const bench_case *c, sample *result) {
    const operands o = operands_of(c);
    const qc_resolved *resolved = &r->replies[0].found.resolved;
    result->bytes = (double)touched_bytes(&o);
    result->tuning = resolved->tuning;
    result->isa = resolved->isa;
    result->from_profile = resolved->from_profile;
    sample_set_nonzero(result, METRIC_IMBALANCE, resolved->imbalance);
    if (!case_is_collective(c)) return;
    const int hosts = launcher_hosts(r->launches[c->launch].ranks, o.ranks);
    sample_set_nonzero(result, METRIC_HOSTS, hosts);
    const bool sends_sums_only = c->sum == QC_SUM_PER_HOST && hosts > 1;
    if (!impls[c->impl].is_mpi && !sends_sums_only)
        sample_set_nonzero(result, METRIC_SENT_BYTES, sent_bytes(c, resolved->tuning.algorithm));
}

static bool shared_cpus(const runner *r, const bench_case *c) {
    const launcher *started = r->launches[c->launch].ranks;
    const int ranks = operands_of(c).ranks;
    /* taken[machine][cpu] is set once a worker has been seen on that CPU. */
    AUTO_FREE bool(*taken)[QC_MAX_CPUS] = allocate((size_t)ranks, sizeof *taken);
    int under_quota = 0;
    for (int i = 0; i < ranks; i++) {
        const int *cpus = r->replies[i].found.cpus;
        FOR_EACH (cpu, cpus, c->workers) {
            if (*cpu < 0 || *cpu >= QC_MAX_CPUS) continue;
            if (taken[started->machine_of[i]][*cpu]) return true;
            taken[started->machine_of[i]][*cpu] = true;
        }
        if (started->host_of[i] == 0) under_quota += c->workers;
    }
    return under_quota > r->quota_cpus;
}

void note_placement(runner *r, const bench_case *c, sample *result) {
    const int ranks = operands_of(c).ranks;
    bool knows_nodes = false;
    double huge_share = 0;
    for (int i = 0; i < ranks; i++) {
        inspection *found = &r->replies[i].found;
        const node_set *nodes = &found->nodes;
        append_list(result->cpus, sizeof result->cpus, i, found->cpus, c->workers);
        append_list(result->memory_nodes, sizeof result->memory_nodes, i, nodes->nodes,
                    nodes->count);
        knows_nodes |= nodes->count != 0;
        result->unbound |= found->unbound;
        huge_share += found->huge_page_share / ranks;
        pass_on_warnings(r, found);
    }
    if (!knows_nodes) result->memory_nodes[0] = '\0';
    sample_set(result, METRIC_HUGE_PAGE_SHARE, huge_share);
    result->shared_cpus = shared_cpus(r, c);
    note_resolved(r, c, result);
}

output_check gather_checks(const runner *r, int ranks) {
    output_check all = {0};
    for (int i = 0; i < ranks; i++) {
        const output_check *one = &r->replies[i].found.verified;
        if (one->wrong.count && !all.wrong.count) {
            all.wrong.first = one->wrong.first;
            if (ranks > 1)
                problem_set(&all.wrong.first, "on rank %d, %s", i, one->wrong.first.text);
        }
        all.wrong.count += one->wrong.count;
        tally_merge(&all.error, &one->error);
        tally_merge(&all.bf16_error, &one->bf16_error);
    }
    return all;
}

void note_checks(const output_check *verified, sample *result) {
    result->verified = true;
    result->wrong = verified->wrong.count;
    result->first_wrong = result->wrong ? verified->wrong.first.text : NULL;
    if (!verified->error.outputs) return;
    const accuracy own = accuracy_of(&verified->error), bf16 = accuracy_of(&verified->bf16_error);
    sample_set(result, METRIC_SNR, own.snr_db);
    sample_set(result, METRIC_MEDIAN_TOKEN_SNR, own.median_token_snr_db);
    sample_set(result, METRIC_WORST_TOKEN_SNR, own.worst_token_snr_db);
    sample_set(result, METRIC_MAX_ERROR, own.max_error);
    sample_set(result, METRIC_BIAS, own.bias);
    sample_set(result, METRIC_CLIPPED_SHARE, own.clipped_share);
    sample_set(result, METRIC_FLUSHED_SHARE, own.flushed_share);
    sample_set(result, METRIC_BF16_SNR, bf16.snr_db);
    sample_set(result, METRIC_BF16_MAX_ERROR, bf16.max_error);
    sample_set(result, METRIC_BF16_BIAS, bf16.bias);
}
