#include "report/draw.h"

#include <errno.h>
#include <string.h>

#include "base/json_fields.h"
#include "results/representatives.h"

enum { MAX_FILES = 16 };

/* An interval is cut off at this factor from its value, so that it can be drawn. */
#define WIDEST_INTERVAL 1e6

/* A file, then the files of baselines or peers from the same machine. These are shallow copies. */
typedef struct joined_files {
    result_file files[MAX_FILES];
    size_t count;
} joined_files;

static json_object *append_object(json_object *list) {
    json_object *object = json_object_new_object();
    json_object_array_add(list, object);
    return object;
}

static bool is_timed(const result_row *row) {
    return result_row_seconds(row) > 1e-30;
}

/* Another program's rows are what its file is about, as the library's rows are in ours. */
static bool is_subject(const result_row *row) {
    return !row->axes || row_axes_impl(row->axes).is_library || row_axes_impl(row->axes).user;
}

static bool has_subject(const result_file *file) {
    for (size_t i = 0; i < file->count; i++)
        if (is_timed(&file->rows[i]) && is_subject(&file->rows[i])) return true;
    return false;
}

static bool same_context(const result_file *a, const result_file *b, const char *key) {
    const char *first = result_file_context(a, key), *second = result_file_context(b, key);
    return !strcmp(first ? first : "", second ? second : "");
}

/* A file of baselines alone joins every run of its machine, if there is one. Returns the runs. */
static size_t join_files(const result_file *files, size_t file_count, joined_files *runs) {
    size_t count = 0;
    for (const result_file *file = files; file < files + file_count; file++)
        if (has_subject(file)) runs[count++] = (joined_files){{*file}, 1};
    for (const result_file *file = files; file < files + file_count; file++) {
        if (has_subject(file)) continue;
        bool joined = false;
        for (joined_files *run = runs; run < runs + count; run++) {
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

/* Those that have a time, and of a name the first. The caller frees the list. */
static const result_row **timed_rows(const joined_files *run, size_t *count) {
    const result_row **rows = NULL;
    *count = 0;
    for (const result_file *file = run->files; file < run->files + run->count; file++) {
        for (size_t i = 0; i < file->count; i++) {
            const result_row *row = &file->rows[i];
            bool is_new = is_timed(row);
            for (const result_file *earlier = run->files; is_new && earlier < file; earlier++) {
                const result_row *namesake = result_file_named(earlier, row->name);
                is_new = !namesake || !is_timed(namesake);
            }
            if (is_new) APPEND(rows, *count) = row;
        }
    }
    return rows;
}

/* Ends that are NaN stand for no interval. */
static void put_estimate(json_object *object, const char *key, double value, double low,
                         double high) {
    json_object *fields = put_value(object, key, json_object_new_object());
    put_number(fields, "value", value);
    put_number(fields, "low", isnan(low) ? value : fmax(low, value / WIDEST_INTERVAL));
    put_number(fields, "high", isnan(high) ? value : fmin(high, value * WIDEST_INTERVAL));
}

static void describe_row(json_object *object, const result_row *row) {
    const time_interval time = time_interval_of(row);
    put_estimate(object, "seconds", time.seconds, time.low, time.high);
    put_count(object, "repetitions", result_row_repetitions(row));
    put_flag(object, "is_subject", is_subject(row));
    put_flag(object, "is_limit", row->axes && row_axes_impl(row->axes).is_limit);
    put_flag(object, "unbound", row->unbound);
    if (row->verified) put_count(object, "wrong", row->wrong);
    json_object *counters = put_value(object, "counters", json_object_new_object());
    for (const char *const *name = counter_names; *name; name++)
        put_number(counters, *name, result_row_counter(row, *name));
}

static void add_pair(json_object *list, const row_pair *pair) {
    if (!is_timed(pair->new) || !is_timed(pair->old)) return;
    json_object *object = append_object(list);
    put_text(object, "row", pair->new->name);
    put_text(object, "baseline", pair->old->name);
    put_estimate(object, "speedup", 1 / pair->ratio, 1 / pair->ratio_high, 1 / pair->ratio_low);
    put_text(object, "verdict", verdict_names[pair->verdict]);
}

/* The library's other rows are baselines themselves, and stand only against other libraries. */
static bool is_reported(const row_pair *pair) {
    if (row_axes_impl(pair->new->axes).user) return true;
    return is_subject(pair->new) &&
           (pair->new->axes->values.impl == IMPL_QCOLL || row_axes_is_external(pair->old->axes));
}

static void add_baselines(json_object *list, joined_files *run, const representatives *chosen) {
    json_object *done = json_object_new_object();
    for (size_t i = 0; i < chosen->count; i++) {
        if (!chosen->rows[i]->axes) continue;
        const char *impl = row_axes_impl(chosen->rows[i]->axes).name;
        if (json_object_object_get(done, impl) || row_axes_impl(chosen->rows[i]->axes).user)
            continue;
        put_flag(done, impl, true);
        /* A second file widens every interval by the drift, so it takes part only if it must. */
        const size_t files = has_impl(run->files + 1, run->count - 1, impl) ? run->count : 1;
        comparison found = compare_representatives(chosen, run->files, files, impl);
        for (size_t j = 0; j < found.pair_count; j++) {
            const row_pair *pair = &found.pairs[j];
            if (is_reported(pair)) add_pair(list, pair);
        }
        comparison_free(&found);
    }
    json_object_put(done);
}

/* The rows that can be tuned are all in the first file, so the drift to the others is left out. */
static void add_against_fastest(json_object *by_axis, joined_files *run, const result_row **rows,
                                size_t count) {
    for (axis which = 0; which < AXIS_COUNT; which++) {
        if (!*axis_name(which) || (!axis_is(which, TAG_TUNING) && which != AXIS_WORKERS)) continue;
        json_object *list = put_value(by_axis, axis_name(which), json_object_new_array());
        comparison found = compare_with_fastest(rows, count, which, run->files, 1);
        for (size_t i = 0; i < found.pair_count; i++)
            add_pair(list, &found.pairs[i]);
        comparison_free(&found);
    }
}

/* The machines may differ, so the first run is a baseline, and nothing is taken for drift. */
static void add_against_first(json_object *list, const result_file *first, const result_file *own) {
    result_file files[2] = {*first, *own};
    comparison found = comparison_of_baselines();
    comparison_match(&found, &files[0], &files[1]);
    comparison_judge(&found, files, 2);
    for (size_t i = 0; i < found.pair_count; i++) {
        const row_pair *pair = &found.pairs[i];
        if (!pair->old->wrong && !pair->new->wrong && same_hosts(pair->old, pair->new))
            add_pair(list, pair);
    }
    comparison_free(&found);
}

static void describe_file(json_object *object, const result_file *file) {
    size_t failed = 0;
    for (size_t i = 0; i < file->count; i++)
        failed += file->rows[i].error || !is_timed(&file->rows[i]);
    put_text(object, "path", file->path);
    put_value(object, "context", json_object_get(file->context));
    put_count(object, "failed_rows", failed);
}

static void describe_run(json_object *object, joined_files *run, const joined_files *first) {
    json_object *files = put_value(object, "files", json_object_new_array());
    for (size_t i = 0; i < run->count; i++)
        describe_file(append_object(files), &run->files[i]);

    size_t count, right = 0;
    AUTO_FREE const result_row **rows = timed_rows(run, &count);
    json_object *by_name = put_value(object, "rows", json_object_new_object());
    for (size_t i = 0; i < count; i++) {
        describe_row(put_value(by_name, rows[i]->name, json_object_new_object()), rows[i]);
        if (!rows[i]->wrong) rows[right++] = rows[i]; /* a wrong result's speed means nothing */
    }
    representatives chosen = representatives_of_tunings(rows, right);
    json_object *names = put_value(object, "representatives", json_object_new_array());
    for (size_t i = 0; i < right; i++)
        if (is_representative(&chosen, rows[i]))
            json_object_array_add(names, json_object_new_string(rows[i]->name));

    add_baselines(put_value(object, "against_baselines", json_object_new_array()), run, &chosen);
    add_against_fastest(put_value(object, "against_fastest", json_object_new_object()), run, rows,
                        right);
    json_object *against_first = put_value(object, "against_first", json_object_new_array());
    if (run != first) add_against_first(against_first, first->files, run->files);
    representatives_free(&chosen);
}

static void describe_axes(json_object *by_name) {
    for (axis which = 0; which < AXIS_COUNT && *axis_name(which); which++) {
        json_object *object = put_value(by_name, axis_name(which), json_object_new_object());
        AUTO_FREE char *usual = case_axis_text(&default_case, which);
        put_text(object, "default", usual);
        put_flag(object, "size", axis_is(which, TAG_SIZE));
        put_flag(object, "format", axis_is(which, TAG_FORMAT));
        put_flag(object, "tuning", axis_is(which, TAG_TUNING));
    }
}

static void describe_formats_and_ops(json_object *root) {
    json_object *groups = put_value(root, "default_groups", json_object_new_object());
    for (qc_scale scale = 0; qc_scale_names[scale]; scale++)
        put_count(groups, qc_scale_names[scale], qc_format_group((qc_format){.scale = scale}));
    json_object *names = put_value(root, "ranks_are_inputs", json_object_new_array());
    for (const op_info *op = ops; op < ops + OP_COUNT; op++)
        if (op->sums && !op->is_collective)
            json_object_array_add(names, json_object_new_string(op->name));
}

static bool write_files(FILE *feed, const result_file *files, size_t file_count, problem *why) {
    json_object *root = json_object_new_object();
    describe_axes(put_value(root, "axes", json_object_new_object()));
    describe_formats_and_ops(root);
    put_count(root, "least_repetitions", COMPARISON_LEAST_REPETITIONS);
    put_number(root, "threshold", COMPARISON_THRESHOLD);
    json_object *list = put_value(root, "runs", json_object_new_array());
    joined_files runs[MAX_FILES];
    const size_t count = join_files(files, file_count, runs);
    for (size_t i = 0; i < count; i++)
        describe_run(append_object(list), &runs[i], runs);
    fputs(json_object_to_json_string_ext(root, JSON_C_TO_STRING_PLAIN), feed);
    json_object_put(root);
    return (!fflush(feed) && !ferror(feed)) ||
           fail(why, "cannot write a temporary file: %s", strerror(errno));
}

bool report_feed_write(FILE *feed, const text_list *paths, problem *why) {
    if (paths->count > MAX_FILES)
        return fail(why, "%zu result files; one report takes up to %d", paths->count, MAX_FILES);
    result_file files[MAX_FILES] = {0};
    bool done = true;
    for (size_t i = 0; done && i < paths->count; i++)
        done = result_file_read(paths->items[i], &files[i], why);
    done = done && write_files(feed, files, paths->count, why);
    for (size_t i = 0; i < paths->count; i++)
        result_file_free(&files[i]);
    return done;
}
