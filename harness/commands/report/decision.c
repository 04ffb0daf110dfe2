#include "commands/report/decision.h"

#include <stdlib.h>

#include "base/json_fields.h"
#include "results/representatives.h"

/* A batch of fewer tokens is decode. */
enum { PREFILL_TOKENS = 128, USUAL_HIDDEN_SIZE = 4096 };

const char *row_flaw(const result_row *row) {
    if (row->wrong) return "wrong results";
    if (row->error || !row_is_timed(row)) return "no time";
    if (result_row_left_format_unused(row)) return "format unused";
    return row->shared_cpus ? "shared CPUs" : NULL;
}

static bool sends_activations(const result_row *row) {
    if (!row->axes || !row_axes_is_ours(row->axes)) return false;
    const bench_case *c = &row->axes->values;
    return case_is_collective(c) && ops[c->op].sums && impls[c->impl].is_library &&
           c->in != QC_TYPE_NONE && !(row_is_timed(row) && result_row_left_format_unused(row));
}

static bool is_quantized(const result_row *row) {
    return !row_axes_impl(row->axes).sends_floats;
}

/* Is equal for rows that differ only in their settings, once both have this impl. */
static char *key_as(const result_row *row, case_impl impl) {
    axis_set settings = axes_tagged(TAG_TUNING);
    settings.has[AXIS_WORKERS] = true;
    row_axes changed = *row->axes;
    changed.values.impl = impl;
    return row_axes_key(&changed, &settings);
}

typedef struct way_rows {
    const result_row **rows;
    size_t count;
    json_object *has_way; /* by key */
} way_rows;

static void add_unless_known(way_rows *found, const result_row *row) {
    AUTO_FREE char *key = key_as(row, row->axes->values.impl);
    if (!member(found->has_way, key)) APPEND(found->rows, found->count) = row;
    put_flag(found->has_way, key, true);
}

/* A way that gave wrong results with any settings is not trusted with others. Otherwise its best
 * sound row stands for it, or else one with a flaw, so that a format that failed does not pass for
 * one that lost. The caller frees the list. */
static const result_row **row_per_way(result_file *file, size_t *count) {
    way_rows found = {.has_way = json_object_new_object()};
    AUTO_FREE const result_row **sound = allocate(file->count, sizeof(result_row *));
    size_t sound_count = 0;
    FOR_EACH (row, file->rows, file->count) {
        if (!sends_activations(row)) continue;
        if (row->wrong) add_unless_known(&found, row);
        if (!row_flaw(row)) sound[sound_count++] = row;
    }
    sound_count = keep_best_settings(sound, sound_count, file);
    for (size_t i = 0; i < sound_count; i++)
        add_unless_known(&found, sound[i]);
    FOR_EACH (row, file->rows, file->count)
        if (sends_activations(row)) add_unless_known(&found, row);
    json_object_put(found.has_way);
    *count = found.count;
    return found.rows;
}

/* Only among three or more hosts are per-host sums quantized twice. */
static bool has_same_sum(const result_row *row, const accuracy_file *model) {
    if (row->axes->values.sum == QC_SUM_EXACT) return !model->hosts;
    const double hosts = result_row_counter(row, "hosts");
    return hosts == model->hosts || (hosts > 2 && model->hosts > 2);
}

static way way_of(const result_row *row, const accuracy_bound *bound) {
    bench_case c = row->axes->values;
    case_normalize(&c);
    const double snr_db = row->wrong
                              ? NAN
                              : bounded_snr_db(result_row_snr_db(row),
                                               result_row_counter(row, "median_token_snr_db"));
    way made = {.row = row,
                .loss = format_loss_of(bound->model, c.format, snr_db),
                .against_floats = untimed_pair()};
    if (!is_quantized(row) && c.in != QC_BF16) made.loss.on_model = NULL;
    if (bound->model && !has_same_sum(row, bound->model)) made.loss.on_model = NULL;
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
        AUTO_FREE char *key = key_as(*row, IMPL_UNQUANTIZED);
        json_object_object_add(by_key, key, json_object_new_int64((int64_t)list.count));
        decision job = {.is_decode =
                            tokens_of(&(*row)->axes->values, bound->model) < PREFILL_TOKENS};
        APPEND(job.ways, job.count) = way_of(*row, bound);
        APPEND(list.items, list.count) = job;
    }
    for (const result_row **row = rows; list.items && row < rows + count; row++) {
        AUTO_FREE char *key = key_as(*row, IMPL_UNQUANTIZED);
        json_object *position = json_object_object_get(by_key, key);
        if (!position || !is_quantized(*row)) continue;
        decision *job = &list.items[json_object_get_int64(position)];
        APPEND(job->ways, job->count) = way_of(*row, bound);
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

static bool is_measured(const decision *job, const way *format) {
    return !row_flaw(job->ways->row) && !row_flaw(format->row) &&
           same_hosts(job->ways->row, format->row);
}

static const row_pair *find_pair(const comparison *found, const result_row *old,
                                 const result_row *new) {
    for (size_t i = 0; i < found->pair_count; i++)
        if (found->pairs[i].old == old && found->pairs[i].new == new) return &found->pairs[i];
    return NULL;
}

/* A verdict depends on the pairs that are judged with it. So a pair that `qcoll compare --against`
 * has too takes its verdict from there, and the two never disagree. */
static void judge_against_floats(const decision_list *list, result_file *file) {
    comparison own = comparison_of_baselines();
    FOR_EACH (job, list->items, list->count)
        for (const way *one = job->ways + 1; one < job->ways + job->count; one++)
            if (is_measured(job, one))
                APPEND(own.pairs, own.pair_count) =
                    (row_pair){.old = job->ways->row, .new = one->row};
    comparison_judge(&own, file, 1);
    comparison usual = compare_against_impl(file, 1, impls[IMPL_UNQUANTIZED].name);
    const row_pair *next = own.pairs;
    FOR_EACH (job, list->items, list->count) {
        for (way *one = job->ways + 1; one < job->ways + job->count; one++) {
            if (!is_measured(job, one)) continue;
            const row_pair *same = find_pair(&usual, job->ways->row, one->row);
            one->against_floats = same ? *same : *next;
            one->against_floats.note = NULL;
            next++;
        }
    }
    comparison_free(&own);
    comparison_free(&usual);
}

/* Sets the formats that could be advised against the fastest of them. */
static void mark_outrun(const decision *job, result_file *file, const accuracy_bound *bound) {
    way *const formats = job->ways + 1, *const end = job->ways + job->count;
    const way *fastest = NULL;
    for (const way *one = formats; one < end; one++)
        if (answer_for(one, bound) == ANSWER_FASTER &&
            (!fastest || one->against_floats.ratio < fastest->against_floats.ratio))
            fastest = one;
    if (!fastest) return;
    comparison rivals = comparison_of_baselines();
    for (const way *one = formats; one < end; one++)
        if (one != fastest && answer_for(one, bound) == ANSWER_FASTER)
            APPEND(rivals.pairs, rivals.pair_count) =
                (row_pair){.old = fastest->row, .new = one->row};
    comparison_judge(&rivals, file, 1);
    for (way *one = formats; one < end; one++) {
        const row_pair *pair = find_pair(&rivals, fastest->row, one->row);
        one->is_outrun = pair && pair->verdict == SLOWER;
    }
    comparison_free(&rivals);
}

static const way *best_of_other_scale(const decision *job) {
    const way *best = NULL;
    for (const way *one = job->ways + 1; one < job->ways + job->count; one++)
        if (one->loss.format.scale != job->advice.format->loss.format.scale &&
            is_measured(job, one) && (!best || loses_less(one->loss, best->loss)))
            best = one;
    return best;
}

decision_list decide_how_to_send(result_file *file, const accuracy_bound *bound) {
    if (!file->count) return (decision_list){0};
    size_t count;
    AUTO_FREE const result_row **rows = row_per_way(file, &count);
    if (!count) return (decision_list){0};
    decision_list list = gather_jobs(rows, count, bound);
    drop_jobs_without_choice(&list);
    if (!list.count) return list;
    judge_against_floats(&list, file);
    FOR_EACH (job, list.items, list.count) {
        mark_outrun(job, file, bound);
        job->advice = advise_format(job->ways + 1, job->count - 1, bound);
        if (job->advice.answer == ANSWER_FASTER) job->other_scale = best_of_other_scale(job);
    }
    return list;
}

void decision_list_free(decision_list *list) {
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i].ways);
    free(list->items);
}
