/* Writes the JSON from which Python draws the report. All comparisons and advice are worked out
 * here, so that Python only has to present them. */
#include "commands/report/feed.h"

#include <errno.h>
#include <string.h>

#include "base/json.h"
#include "cases/operands.h"
#include "commands/report/report.h"
#include "machine/node_pairs.h"
#include "results/home_folders.h"
#include "results/host_findings.h"
#include "results/representatives.h"
#include "results/result_writer.h"

enum { MAX_FILES = 16 };

/* The ends of a confidence interval are clamped to within this factor of the estimate, so that the
 * interval can be drawn. */
#define WIDEST_INTERVAL 1e6

/* A row is noisy if the ends of its time's confidence interval differ by more than this factor. */
#define NOISY_SPREAD 1.5

/* One run: a result file, and after it the files of baselines or other libraries that were timed on
 * the same machine. The entries are shallow copies. */
typedef struct joined_files {
    result_file files[MAX_FILES];
    size_t count;
} joined_files;

/* Returns true for a row that the report is about: one that times the library or a user's kernel,
 * or comes from another benchmark program. Returns false for a mere baseline, and for a measurement
 * between two NUMA nodes. */
static bool is_subject(const result_row *row) {
    if (!row->axes) return !node_pair_parse(row->name, &(node_pair){0});
    return row_axes_impl(row->axes).is_library || row_axes_impl(row->axes).is_loaded;
}

static bool has_subject(const result_file *file) {
    for (size_t i = 0; i < file->count; i++)
        if (row_is_timed(&file->rows[i]) && is_subject(&file->rows[i])) return true;
    return false;
}

static bool same_context(const result_file *a, const result_file *b, const char *key) {
    const char *first = result_file_context(a, key), *second = result_file_context(b, key);
    return !strcmp(first ? first : "", second ? second : "");
}

/* Makes a run of each file, and returns the number of runs. A file that has only baselines is
 * instead added to every run from the same machine, if there is such a run. */
static size_t join_files(const result_file *files, size_t file_count, joined_files *runs) {
    size_t count = 0;
    FOR_EACH (file, files, file_count)
        if (has_subject(file)) runs[count++] = (joined_files){{*file}, 1};
    FOR_EACH (file, files, file_count) {
        if (has_subject(file)) continue;
        bool joined = false;
        FOR_EACH (run, runs, count) {
            if (!same_context(run->files, file, "host_name") ||
                !same_context(run->files, file, "cpu"))
                continue;
            run->files[run->count++] = *file;
            joined = true;
        }
        if (!joined) runs[count++] = (joined_files){{*file}, 1};
    }
    return count;
}

/* Lists the rows that have a time. Where several files have a row of the same name, the first one
 * counts. The caller frees the list. */
static const result_row **timed_rows(const joined_files *run, size_t *count) {
    const result_row **rows = NULL;
    *count = 0;
    FOR_EACH (file, run->files, run->count) {
        FOR_EACH (row, file->rows, file->count) {
            bool is_new = row_is_timed(row);
            for (const result_file *earlier = run->files; is_new && earlier < file; earlier++) {
                const result_row *namesake = result_file_named(earlier, row->name);
                is_new = !namesake || !row_is_timed(namesake);
            }
            if (is_new) APPEND(rows, *count) = row;
        }
    }
    return rows;
}

/* Writes `value` and its confidence interval under `key`. Pass NaN as `low` and `high` if there is
 * no interval; both ends are then written as `value`. */
static void put_estimate(json_object *object, const char *key, double value, double low,
                         double high) {
    json_object *fields = put_object(object, key);
    put_number(fields, "value", value);
    put_number(fields, "low", isnan(low) ? value : fmax(low, value / WIDEST_INTERVAL));
    put_number(fields, "high", isnan(high) ? value : fmin(high, value * WIDEST_INTERVAL));
}

/* Writes the axes in the row's name, and adds `elements` if the name gives only a shape. */
static void put_axes(json_object *object, const result_row *row) {
    json_object *fields = put_value(object, "axes", result_row_fields(row, false));
    if (row->axes && row->axes->given.has[AXIS_SHAPE])
        put_count(fields, axis_name(AXIS_ELEMENTS), row->axes->values.elements);
}

/* Writes the byte count from which a call's GB/s is computed. It is counted as in the nccl-tests
 * benchmark for a collective, and as in the STREAM benchmark for a kernel. The count comes from the
 * axes alone, so other libraries' rows get it too. */
static void put_work(json_object *object, const result_row *row) {
    node_pair pair;
    if (node_pair_parse(row->name, &pair) && pair.kind == PAIR_BANDWIDTH)
        put_count(object, "rated_bytes", (uint64_t)PAIR_BYTES);
    if (!result_row_has_our_op(row)) return;
    bench_case c = row->axes->values;
    case_normalize(&c);
    if (!case_is_valid(&c, &(problem){0})) return;
    const operands o = operands_of(&c);
    put_flag(object, "is_collective", case_is_collective(&c));
    put_count(object, "rated_bytes",
              case_is_collective(&c) ? algorithm_bytes(&o) : touched_bytes(&o));
}

/* Writes the actual value of each axis that was given as a word such as `auto` or `dynamic`. */
static void describe_resolved(json_object *object, const result_row *row) {
    for (axis which = 0; row->resolved && which < AXIS_COUNT; which++) {
        if (!case_compare_axis(&row->resolved->values, &row->axes->values, which)) continue;
        AUTO_FREE char *value = case_axis_text(&row->resolved->values, which);
        put_text(object, axis_name(which), value);
    }
}

static void describe_row(json_object *object, const result_row *row) {
    put_axes(object, row);
    put_work(object, row);
    describe_resolved(put_object(object, "resolved"), row);
    const time_interval time = time_interval_of(row);
    put_estimate(object, "seconds", time.seconds, time.low, time.high);
    put_count(object, "repetitions", result_row_repetitions(row));
    put_flag(object, "is_subject", is_subject(row));
    put_flag(object, "is_limit", row->axes && row_axes_impl(row->axes).is_limit);
    put_flag(object, "is_external", row->axes && row_axes_is_external(row->axes));
    put_flag(object, "is_noisy", time.high > NOISY_SPREAD * time.low);
    put_flag(object, "unbound", row->unbound);
    if (row_flaw(row)) put_text(object, "flaw", row_flaw(row));
    if (row->verified) put_count(object, "wrong", row->wrong);
    if (row->first_wrong) put_text(object, "first_wrong", row->first_wrong);
    json_object *values = put_object(object, "metrics");
    for (metric which = 0; which < METRIC_COUNT; which++)
        put_number(values, metrics[which].field, result_row_metric(row, which));
}

void describe_pair(json_object *object, const row_pair *pair) {
    put_text(object, "row", pair->new->name);
    put_text(object, "baseline", pair->old->name);
    put_estimate(object, "speedup", 1 / pair->ratio, 1 / pair->ratio_high, 1 / pair->ratio_low);
    put_text(object, "verdict", verdict_names[pair->verdict]);
}

static void add_pair(json_object *list, const row_pair *pair) {
    if (!row_flaw(pair->new) && !row_flaw(pair->old)) describe_pair(append_object(list), pair);
}

/* Returns whether the report shows this comparison. qcoll and users' kernels are shown against
 * every baseline. The library's other implementations, such as `unquantized`, are baselines
 * themselves, and are shown only against other libraries. */
static bool is_reported(const row_pair *pair) {
    if (row_axes_impl(pair->new->axes).is_loaded) return true;
    return is_subject(pair->new) &&
           (pair->new->axes->values.impl == IMPL_QCOLL || row_axes_is_external(pair->old->axes));
}

static void add_baselines(json_object *list, joined_files *run, const representatives *chosen) {
    json_object *done = json_object_new_object();
    for (size_t i = 0; i < chosen->count; i++) {
        if (!chosen->rows[i]->axes) continue;
        const char *impl = row_axes_impl(chosen->rows[i]->axes).name;
        if (member(done, impl) || row_axes_impl(chosen->rows[i]->axes).is_loaded) continue;
        put_flag(done, impl, true);
        /* Include the run's other files only if they have this baseline. The machine's speed may
         * differ between files, so including them widens the confidence intervals. */
        const size_t files = has_impl(run->files + 1, run->count - 1, impl) ? run->count : 1;
        comparison found = compare_representatives(chosen, run->files, files, impl);
        FOR_EACH (pair, found.pairs, found.pair_count)
            if (is_reported(pair)) add_pair(list, pair);
        comparison_free(&found);
    }
    json_object_put(done);
}

static void add_against_exact(json_object *list, result_file *file, const representatives *chosen) {
    comparison found = compare_against(file, 1, AXIS_SUM, qc_sum_names[QC_SUM_EXACT]);
    FOR_EACH (pair, found.pairs, found.pair_count)
        if (is_representative(chosen, pair->new) && result_row_spans_hosts(pair->new) &&
            same_hosts(pair->old, pair->new))
            add_pair(list, pair);
    comparison_free(&found);
}

/* Compares each row with the row of the same name in the first run. The runs may be from different
 * machines, so the ratios are not corrected for changes in the machine's speed. */
static void add_against_first(json_object *list, const result_file *first, const result_file *own) {
    result_file files[2] = {*first, *own};
    comparison found = comparison_of_baselines();
    comparison_match(&found, &files[0], &files[1]);
    comparison_judge(&found, files, 2);
    FOR_EACH (pair, found.pairs, found.pair_count)
        if (same_hosts(pair->old, pair->new)) add_pair(list, pair);
    comparison_free(&found);
}

/* Writes all the row's axes. A chunk rule such as `dynamic` is replaced by the size it gave. */
static void describe_settings(json_object *object, const result_row *row) {
    bench_case c = row->axes->values;
    case_normalize(&c);
    if (c.chunk < 0) c.chunk = row->resolved ? row->resolved->values.chunk : CHUNK_AUTO;
    for (axis which = 0; which < AXIS_FIRST_PARAM; which++) {
        AUTO_FREE char *value = case_axis_text(&c, which);
        if (case_has_axis(&c, which)) put_text(object, axis_name(which), value);
    }
}

/* Returns the bits sent per element, including its share of its group's scale. */
static double sent_bits_per_element(qc_format format, qc_type floats) {
    const qc_encoding_info *sent =
        &qc_encodings[format.codes ? qc_format_encoding(format) : (qc_encoding)floats];
    return sent->element_bits + 8.0 * sent->scale_bytes / qc_format_group(format);
}

static void describe_way(json_object *object, const way *one, const accuracy_bound *bound) {
    put_text(object, "row", one->row->name);
    if (!row_is_timed(one->row)) put_axes(object, one->row);
    describe_settings(put_object(object, "settings"), one->row);
    put_number(object, "bits_per_element",
               sent_bits_per_element(one->loss.format, one->row->axes->values.in));
    if (one->loss.format.codes)
        put_text(object, "answer", format_answer_names[answer_for(one, bound)]);
    put_flag(object, "is_outrun", one->is_outrun);
    put_number(object, "snr_db", one->loss.snr_db);
    if (one->against_floats.new)
        describe_pair(put_object(object, "against_floats"), &one->against_floats);
    const accuracy_row *found = one->loss.on_model;
    if (!found) return;
    put_flag(object, "is_near_bound", is_near_bound(bound, one->loss));
    json_object *effect = put_object(object, "effect");
    put_number(effect, "kl_divergence", found->kl_divergence);
    put_number(effect, "kl_standard_error", found->kl_standard_error);
    put_number(effect, "top_token_changed", found->top_token_changed);
    put_number(effect, "perplexity", found->perplexity);
}

static void add_decisions(json_object *list, result_file *file, const accuracy_bound *bound) {
    decision_list found = decide_how_to_send(file, bound);
    FOR_EACH (job, found.items, found.count) {
        const way *sent = job->advice.answer == ANSWER_FASTER ? job->advice.format : job->ways;
        json_object *object = append_object(list);
        put_text(object, "size_class", job->is_decode ? "Decode" : "Prefill");
        put_text(object, "answer", format_answer_names[job->advice.answer]);
        json_object *ways = list_under(object, "ways");
        json_object *roles = put_object(object, "roles");
        for (size_t at = 0; at < job->count; at++) {
            const way *one = &job->ways[at];
            describe_way(append_object(ways), one, bound);
            if (one == job->advice.format) put_count(roles, "format", at);
            if (one == sent) put_count(roles, "sent", at);
            if (one == job->other_scale) put_count(roles, "other_scale", at);
        }
    }
    decision_list_free(&found);
}

static void describe_bound(json_object *object, const accuracy_bound *bound) {
    put_number(object, "max_kl", bound->max_kl);
    put_number(object, "min_snr_db", bound->min_snr_db);
    if (!bound->model) return;
    json_object *model = put_object(object, "model");
    put_value(model, "name", result_text(bound->model->model));
    put_count(model, "ranks", (uint64_t)bound->model->ranks);
    put_count(model, "hosts", (uint64_t)bound->model->hosts);
    put_count(model, "tokens", bound->model->tokens);
    put_count(model, "hidden_size", bound->model->hidden_size);
    put_number(model, "perplexity", bound->model->perplexity);
}

/* Hides home folders in paths, since a report gets shared. Results from before qcoll 0.3 were saved
 * with such paths intact. */
static void hide_homes_in(json_object *value) {
    for (size_t i = 0; i < length_of(value); i++)
        hide_homes_in(item_at(value, i));
    if (!json_object_is_type(value, json_type_string)) return;
    AUTO_FREE char *hidden = hide_home_folders(json_object_get_string(value));
    json_object_set_string(value, hidden);
}

static void describe_file(json_object *object, const result_file *file) {
    hide_homes_in(member(file->context, "command"));
    hide_homes_in(member(file->context, "profile"));
    put_text(object, "path", file->path);
    put_value(object, "context", json_object_get(file->context));
    put_count(object, "cpu_count", (uint64_t)result_file_cpu_count(file));
    put_flag(object, "was_busy", result_file_host_was_busy(file));
    text_list findings = host_findings(file);
    put_texts(object, "findings", &findings);
    text_list_free(&findings);
    if (host_all_clear(file)) put_text(object, "all_clear", host_all_clear(file));
    json_object *failures = put_object(object, "failures");
    FOR_EACH (row, file->rows, file->count)
        if (row->error || !row_is_timed(row))
            put_text(failures, row->name, row->error ? row->error : "it has no usable time");
}

static void describe_run(json_object *object, joined_files *run, const joined_files *first,
                         const accuracy_bound *bound) {
    json_object *files = list_under(object, "files");
    for (size_t i = 0; i < run->count; i++)
        describe_file(append_object(files), &run->files[i]);

    size_t count, sound = 0;
    AUTO_FREE const result_row **rows = timed_rows(run, &count);
    json_object *by_name = put_object(object, "rows");
    for (size_t i = 0; i < count; i++) {
        describe_row(put_object(by_name, rows[i]->name), rows[i]);
        if (!row_flaw(rows[i])) rows[sound++] = rows[i];
    }
    representatives chosen = representatives_of_tunings(rows, sound);
    json_object *names = list_under(object, "representatives");
    for (size_t i = 0; i < sound; i++)
        if (is_representative(&chosen, rows[i])) append_text(names, rows[i]->name);

    add_baselines(list_under(object, "against_baselines"), run, &chosen);
    describe_best_settings(object, run->files);
    add_against_exact(list_under(object, "against_exact"), run->files, &chosen);
    add_decisions(list_under(object, "decisions"), run->files, bound);
    json_object *against_first = list_under(object, "against_first");
    if (run != first) add_against_first(against_first, first->files, run->files);
    representatives_free(&chosen);
}

static void describe_metrics(json_object *by_field) {
    FOR_EACH (info, metrics, METRIC_COUNT) {
        json_object *object = put_object(by_field, info->field);
        put_text(object, "unit", metric_unit_names[info->unit]);
        put_flag(object, "per_element", info->per_element);
        if (info->report_title) put_text(object, "title", info->report_title);
    }
}

/* Writes the defaults, groups of axes and thresholds that the Python code needs. */
static void describe_rules(json_object *rules) {
    json_object *defaults = put_object(rules, "defaults");
    json_object *tags = put_object(rules, "tags");
    for (axis which = 0; which < AXIS_COUNT && *axis_name(which); which++) {
        AUTO_FREE char *usual = case_axis_text(&default_case, which);
        put_text(defaults, axis_name(which), usual);
        if (axis_is(which, TAG_SIZE)) append_text(list_under(tags, "size"), axis_name(which));
        if (axis_is(which, TAG_FORMAT)) append_text(list_under(tags, "format"), axis_name(which));
        if (axis_is(which, TAG_TUNING)) append_text(list_under(tags, "tuning"), axis_name(which));
        if (axis_is_setting(which)) append_text(list_under(tags, "setting"), axis_name(which));
    }
    json_object *groups = put_object(rules, "default_groups");
    for (qc_scale scale = 0; qc_scale_names[scale]; scale++)
        put_count(groups, qc_scale_names[scale], qc_format_group((qc_format){.scale = scale}));
    json_object *names = list_under(rules, "ranks_are_inputs");
    FOR_EACH (op, ops, OP_COUNT)
        if (op->sums && !op->is_collective) append_text(names, op->name);
    put_count(rules, "least_repetitions", COMPARISON_LEAST_REPETITIONS);
    put_number(rules, "noisy_spread", NOISY_SPREAD);
    put_number(rules, "threshold", COMPARISON_THRESHOLD);
}

static bool write_files(FILE *feed, json_object *root, const result_file *files, size_t file_count,
                        const accuracy_bound *bound, problem *why) {
    describe_bound(put_object(root, "bound"), bound);
    describe_metrics(put_object(root, "metrics"));
    describe_rules(put_object(root, "rules"));
    json_object *list = list_under(root, "runs");
    joined_files runs[MAX_FILES];
    const size_t count = join_files(files, file_count, runs);
    for (size_t i = 0; i < count; i++)
        describe_run(append_object(list), &runs[i], runs, bound);
    fputs(json_object_to_json_string_ext(root, JSON_C_TO_STRING_PLAIN), feed);
    return (!fflush(feed) && !ferror(feed)) ||
           fail(why, "cannot write a temporary file: %s", strerror(errno));
}

static bool read_results(const text_list *paths, result_file *files, problem *why) {
    if (paths->count > MAX_FILES)
        return fail(
            why,
            "%s: one report shows up to %d different sweeps or CPU models; the results of a "
            "rack or a history count as one",
            paths->items[MAX_FILES], MAX_FILES);
    for (size_t i = 0; i < paths->count; i++)
        if (!result_file_read(paths->items[i], &files[i], why)) return false;
    return true;
}

/* If the unreadable file is an accuracy file, rewrites the error to suggest --accuracy. */
static void explain_failure(const text_list *paths, problem *why) {
    FOR_EACH (path, paths->items, paths->count)
        if (!strncmp(why->text, *path, strlen(*path)) && is_accuracy_file(*path))
            problem_set(why, "%s is an accuracy file, not a result; give it as --accuracy %s",
                        *path, *path);
}

bool report_feed_write(FILE *feed, const request *asked, problem *why) {
    result_file files[MAX_FILES] = {0};
    text_list shown = {0};
    json_object *root = json_object_new_object();
    bool done =
        describe_series(root, &asked->operands, &shown, why) && read_results(&shown, files, why);
    if (!done) explain_failure(&asked->operands, why);
    accuracy_file model = {0};
    accuracy_bound bound;
    done = done && accuracy_bound_read(asked, &model, &bound, why) &&
           write_files(feed, root, files, shown.count, &bound, why);
    FOR_EACH (file, files, MAX_FILES)
        result_file_free(file);
    text_list_free(&shown);
    json_object_put(root);
    accuracy_file_free(&model);
    return done;
}
