/* Decides for each job whether to quantize. A job is one collective on one input. A way is one
 * means of sending that input: unquantized, or in a certain format. */
#include "commands/report/report.h"

#include <stdlib.h>

#include "base/json.h"

/* A call on fewer than PREFILL_TOKENS tokens is labelled as an LLM's decode phase, and any other as
 * prefill. A token is taken to have USUAL_HIDDEN_SIZE elements, unless the case's shape or the
 * --accuracy file gives its size. */
enum { PREFILL_TOKENS = 128, USUAL_HIDDEN_SIZE = 4096 };

static bool sends_activations(const result_row *row) {
    if (!row->axes || !row_axes_is_ours(row->axes)) return false;
    const bench_case *c = &row->axes->values;
    return case_is_collective(c) && case_is_float_sum(c) && impls[c->impl].is_library &&
           c->in != QC_TYPE_NONE && !(row_is_timed(row) && result_row_left_format_unused(row));
}

static bool is_quantized(const result_row *row) {
    return !row_axes_impl(row->axes).sends_floats;
}

/* Returns a key that is equal for rows which differ only in tuning, workers or placement. With
 * `ignores_format`, the rows may differ in format too. The caller frees the key. */
static char *key_of(const result_row *row, bool ignores_format) {
    const axis_set settings = settings_axes();
    row_axes changed = *row->axes;
    if (ignores_format) changed.values.impl = IMPL_UNQUANTIZED;
    return row_axes_key(&changed, &settings);
}

/* A way may have been timed with many settings, and one of those rows represents it. A row with
 * wrong output is preferred, since the format then cannot be trusted with any settings. Next is the
 * row with the best settings. Failing both, any row will do, so that a format that failed to run is
 * still listed. */
enum { WRONG_ROW, BEST_ROW, ANY_ROW };

/* Returns one row for each way of each job. The caller frees the list. */
static const result_row **row_per_way(const result_file *file, const standing *ranks,
                                      size_t *count) {
    json_object *seen = json_object_new_object();
    const result_row **rows = NULL;
    for (int wanted = WRONG_ROW; wanted <= ANY_ROW; wanted++) {
        FOR_EACH (row, file->rows, file->count) {
            const bool is_best = ranks[row - file->rows].best == row;
            const int kind = row->wrong ? WRONG_ROW : is_best ? BEST_ROW : ANY_ROW;
            if (kind != wanted || !sends_activations(row)) continue;
            AUTO_FREE char *key = key_of(row, false);
            if (!member(seen, key)) APPEND(rows, *count) = row;
            put_flag(seen, key, true);
        }
    }
    json_object_put(seen);
    return rows;
}

/* Returns whether `model`, the --accuracy file, was measured with the same --sum as this row.
 * model->hosts is 0 for exact sums. Two per-host sums are alike if they quantize equally often:
 * once on two hosts, or twice on three or more. */
static bool has_same_sum(const result_row *row, const accuracy_file *model) {
    if (row->axes->values.sum == QC_SUM_EXACT) return !model->hosts;
    const double hosts = result_row_metric(row, METRIC_HOSTS);
    return hosts == model->hosts || (hosts > 2 && model->hosts > 2);
}

static way way_of(const result_row *row, const accuracy_bound *bound) {
    bench_case c = row->axes->values;
    case_normalize(&c);
    const double snr_db = row->wrong
                              ? NAN
                              : bounded_snr_db(result_row_snr_db(row),
                                               result_row_metric(row, METRIC_MEDIAN_TOKEN_SNR));
    way made = {.row = row,
                .loss = format_loss_of(bound->model, c.format, c.ranks, snr_db),
                .against_floats = untimed_pair()};
    if (!is_quantized(row) && c.in != QC_BF16) made.loss.on_model = NULL;
    if (bound->model && !has_same_sum(row, bound->model)) made.loss.on_model = NULL;
    return made;
}

static int64_t tokens_of(const bench_case *c, const accuracy_file *model) {
    if (c->columns) return c->elements / c->columns;
    return c->elements / (model ? (int64_t)model->hidden_size : USUAL_HIDDEN_SIZE);
}

/* Groups each unquantized row with the quantized rows that do the same work, if there are any. */
static decision_list gather_jobs(const result_row **rows, size_t count,
                                 const accuracy_bound *bound) {
    decision_list list = {0};
    /* Maps a job's key_of() to the indices of its quantized rows in `rows`. */
    json_object *rivals = json_object_new_object();
    for (size_t i = 0; i < count; i++) {
        if (!is_quantized(rows[i])) continue;
        AUTO_FREE char *key = key_of(rows[i], true);
        json_object_array_add(list_under(rivals, key), json_object_new_int64((int64_t)i));
    }
    FOR_EACH (row, rows, count) {
        AUTO_FREE char *key = key_of(*row, true);
        json_object *own = member(rivals, key);
        if (!own || is_quantized(*row)) continue;
        decision job = {.is_decode =
                            tokens_of(&(*row)->axes->values, bound->model) < PREFILL_TOKENS};
        APPEND(job.ways, job.count) = way_of(*row, bound);
        for (size_t i = 0; i < length_of(own); i++)
            APPEND(job.ways, job.count) =
                way_of(rows[json_object_get_int64(item_at(own, i))], bound);
        APPEND(list.items, list.count) = job;
    }
    json_object_put(rivals);
    return list;
}

static bool is_measured(const decision *job, const way *format) {
    return !row_flaw(job->ways->row) && !row_flaw(format->row) &&
           same_hosts(job->ways->row, format->row);
}

/* Returns the row that sends the same tensor unquantized with the same settings. Returns NULL if
 * there is none, or if its time cannot be trusted. */
static const result_row *unquantized_twin(const result_file *file, const result_row *row) {
    row_axes changed = *row->axes;
    changed.values.impl = IMPL_UNQUANTIZED;
    AUTO_FREE char *key = row_axes_key(&changed, NULL);
    const result_row *twin = result_file_find(file, key);
    return twin && !row_flaw(twin) ? twin : NULL;
}

/* For each job, picks the two rows by which the format ways[at] is compared with the unquantized
 * call. Only settings that were timed for both are considered, so that neither wins by having had
 * more cores or a better placement. Among those settings, each side uses its own best. Returns
 * false if no job has a ways[at]. */
static bool pair_with_floats(const decision_list *list, size_t at, result_file *file,
                             const standing *ranks) {
    AUTO_FREE way **way_of_best = allocate(file->count, sizeof(way *));
    bool any = false;
    FOR_EACH (job, list->items, list->count) {
        any |= at < job->count;
        if (at < job->count && is_measured(job, &job->ways[at]))
            way_of_best[job->ways[at].row - file->rows] = &job->ways[at];
    }
    /* The rows come in pairs: a quantized row, then its unquantized_twin(). */
    AUTO_FREE const result_row **rows = NULL;
    size_t count = 0;
    FOR_EACH (row, file->rows, file->count) {
        const result_row *best = ranks[row - file->rows].best;
        const result_row *twin =
            best && way_of_best[best - file->rows] ? unquantized_twin(file, row) : NULL;
        if (!twin) continue;
        APPEND(rows, count) = row;
        APPEND(rows, count) = twin;
    }
    AUTO_FREE standing *shared = rank_some_rows(file, rows, count, settings_axes());
    for (size_t i = 0; i < count; i += 2) {
        way *format = way_of_best[ranks[rows[i] - file->rows].best - file->rows];
        format->against_floats.new = shared[rows[i] - file->rows].best;
        format->against_floats.old = shared[rows[i + 1] - file->rows].best;
    }
    return any;
}

/* Compares each format's time with that of sending the same tensor unquantized. */
static void judge_against_floats(const decision_list *list, result_file *file,
                                 const standing *ranks) {
    for (size_t at = 1; pair_with_floats(list, at, file, ranks);)
        at++;
    comparison own = comparison_of_baselines();
    FOR_EACH (job, list->items, list->count)
        FOR_EACH (one, job->ways, job->count)
            if (one->against_floats.new) APPEND(own.pairs, own.pair_count) = one->against_floats;
    comparison usual = compare_against_impl(file, 1, impls[IMPL_UNQUANTIZED].name);
    comparison_judge_like(&own, &usual, file, 1);
    const row_pair *next = own.pairs;
    FOR_EACH (job, list->items, list->count)
        FOR_EACH (one, job->ways, job->count)
            if (one->against_floats.new) one->against_floats = *next++;
    comparison_free(&own);
    comparison_free(&usual);
}

static const way *best_of_other_scale(const decision *job) {
    const way *best = NULL;
    for (const way *one = job->ways + 1; one < job->ways + job->count; one++)
        if (one->loss.format.scale != job->advice.format->loss.format.scale &&
            one->against_floats.new && (!best || loses_less(one->loss, best->loss)))
            best = one;
    return best;
}

decision_list decide_how_to_send(result_file *file, const accuracy_bound *bound) {
    size_t count = 0;
    AUTO_FREE standing *ranks = rank_rows(file, settings_axes());
    AUTO_FREE const result_row **rows = row_per_way(file, ranks, &count);
    decision_list list = gather_jobs(rows, count, bound);
    if (!list.count) return list;
    judge_against_floats(&list, file, ranks);
    FOR_EACH (job, list.items, list.count) {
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
