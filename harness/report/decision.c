#include "report/decision.h"

#include <stdlib.h>

#include "results/representatives.h"

/* A batch of fewer tokens is decode. */
enum { PREFILL_TOKENS = 128, USUAL_HIDDEN_SIZE = 4096 };

static bool sends_activations(const result_row *row) {
    if (!row->axes || !row_axes_is_ours(row->axes)) return false;
    const bench_case *c = &row->axes->values;
    return c->op == OP_ALL_REDUCE && impls[c->impl].is_library && c->in != QC_TYPE_NONE;
}

static bool is_quantized(const result_row *row) {
    return !row_axes_impl(row->axes).sends_floats;
}

static char *job_key(const result_row *row) {
    axis_set settings = axes_tagged(TAG_TUNING);
    settings.has[AXIS_WORKERS] = true;
    row_axes floats = *row->axes;
    floats.values.impl = IMPL_UNQUANTIZED;
    return row_axes_key(&floats, &settings);
}

/* Only among three or more hosts are per-host sums quantized twice. */
static bool has_same_sum(const result_row *row, const accuracy_file *model) {
    if (row->axes->values.sum == QC_SUM_EXACT) return !model->hosts;
    const double hosts = result_row_counter(row, "hosts");
    return hosts == model->hosts || (hosts > 2 && model->hosts > 2);
}

/* This includes the element's share of its scale. */
static double sent_bits_per_element(qc_format format, qc_type floats) {
    const qc_encoding_info *sent =
        &qc_encodings[format.codes ? qc_format_encoding(format) : (qc_encoding)floats];
    return sent->element_bits + 8.0 * sent->scale_bytes / qc_format_group(format);
}

static way way_of(const result_row *row, const accuracy_bound *bound) {
    bench_case c = row->axes->values;
    case_normalize(&c);
    const double snr_db =
        bounded_snr_db(result_row_snr_db(row), result_row_counter(row, "median_token_snr_db"));
    way made = {.row = row, .loss = format_loss_of(bound->model, c.format, snr_db)};
    if (!is_quantized(row) && c.in != QC_BF16) made.loss.on_model = NULL;
    if (bound->model && !has_same_sum(row, bound->model)) made.loss.on_model = NULL;
    made.bits_per_element = sent_bits_per_element(c.format, c.in);
    made.is_allowed = is_quantized(row) && meets_bound(bound, made.loss);
    return made;
}

static int64_t tokens_of(const bench_case *c, const accuracy_file *model) {
    if (c->columns) return c->elements / c->columns;
    return c->elements / (model ? (int64_t)model->hidden_size : USUAL_HIDDEN_SIZE);
}

static decision_list gather_jobs(const result_row **rows, size_t count,
                                 const accuracy_bound *bound) {
    decision_list list = {0};
    json_object *by_key = json_object_new_object();
    for (const result_row **row = rows; row < rows + count; row++) {
        if (is_quantized(*row)) continue;
        AUTO_FREE char *key = job_key(*row);
        json_object_object_add(by_key, key, json_object_new_int64((int64_t)list.count));
        decision job = {.is_decode =
                            tokens_of(&(*row)->axes->values, bound->model) < PREFILL_TOKENS};
        APPEND(job.ways, job.count) = way_of(*row, bound);
        APPEND(list.items, list.count) = job;
    }
    for (const result_row **row = rows; list.items && row < rows + count; row++) {
        AUTO_FREE char *key = job_key(*row);
        json_object *position = json_object_object_get(by_key, key);
        if (!position || !is_quantized(*row)) continue;
        decision *job = &list.items[json_object_get_int64(position)];
        if (same_hosts(*row, job->ways->row)) APPEND(job->ways, job->count) = way_of(*row, bound);
    }
    json_object_put(by_key);
    return list;
}

static void drop_jobs_without_choice(decision_list *list) {
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        if (list->items[i].count > 1)
            list->items[kept++] = list->items[i];
        else
            free(list->items[i].ways);
    }
    list->count = kept;
}

static const way *fastest_allowed(const decision *job) {
    const way *fastest = NULL;
    for (const way *one = job->ways; one < job->ways + job->count; one++)
        if (one->is_allowed &&
            (!fastest || result_row_seconds(one->row) < result_row_seconds(fastest->row)))
            fastest = one;
    return fastest;
}

static bool has_rival(const decision *job, const way *one) {
    return one->is_allowed && one != job->fastest;
}

/* All jobs are judged together, so that the chance of a false verdict is that of the whole page. */
static void judge_ways(const decision_list *list, result_file *file) {
    comparison floats = comparison_of_baselines(), rivals = comparison_of_baselines();
    for (size_t n = 0; n < list->count; n++) {
        const decision *job = &list->items[n];
        for (const way *one = job->ways + 1; one < job->ways + job->count; one++) {
            APPEND(floats.pairs, floats.pair_count) =
                (row_pair){.old = job->ways->row, .new = one->row};
            if (has_rival(job, one))
                APPEND(rivals.pairs, rivals.pair_count) =
                    (row_pair){.old = job->fastest->row, .new = one->row};
        }
    }
    comparison_judge(&floats, file, 1);
    comparison_judge(&rivals, file, 1);
    size_t next = 0, next_rival = 0;
    for (size_t n = 0; n < list->count; n++) {
        const decision *job = &list->items[n];
        for (way *one = job->ways + 1; one < job->ways + job->count; one++) {
            one->against_floats = floats.pairs[next++];
            one->against_floats.note = NULL;
            one->is_outrun = has_rival(job, one) && rivals.pairs[next_rival++].verdict == SLOWER;
        }
    }
    comparison_free(&floats);
    comparison_free(&rivals);
}

static void keep_more_accurate(const way **best, const way *one) {
    if (!*best || loses_less(one->loss, (*best)->loss)) *best = one;
}

static void choose(decision *job) {
    const way *const formats = job->ways + 1, *const end = job->ways + job->count;
    for (const way *one = formats; one < end; one++)
        if (one->is_allowed && one->against_floats.verdict == FASTER && !one->is_outrun)
            keep_more_accurate(&job->chosen, one);
    for (const way *one = formats; job->chosen && one < end; one++)
        if (one->loss.format.scale != job->chosen->loss.format.scale)
            keep_more_accurate(&job->other_scale, one);
    if (!job->chosen) job->chosen = job->ways;
}

decision_list decide_how_to_send(const result_row **rows, size_t count, result_file *file,
                                 const accuracy_bound *bound) {
    AUTO_FREE const result_row **own = allocate(count, sizeof(result_row *));
    size_t own_count = 0;
    for (size_t i = 0; i < count; i++)
        if (sends_activations(rows[i])) own[own_count++] = rows[i];
    decision_list list = gather_jobs(own, keep_best_settings(own, own_count, file), bound);
    drop_jobs_without_choice(&list);
    if (!list.count) return list;
    for (size_t i = 0; i < list.count; i++)
        list.items[i].fastest = fastest_allowed(&list.items[i]);
    judge_ways(&list, file);
    for (size_t i = 0; i < list.count; i++)
        choose(&list.items[i]);
    return list;
}

void decision_list_free(decision_list *list) {
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i].ways);
    free(list->items);
}
