#include "analysis/result_reader.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/quoting.h"
#include "base/file.h"

#define MAX_RESULT_BYTES ((size_t)512 << 20)

enum { KNOWN_FORMAT_VERSION = 1 };

static json_object *member(json_object *object, const char *key) {
    json_object *value = NULL;
    json_object_object_get_ex(object, key, &value);
    return value;
}

static const char *text_member(json_object *object, const char *key) {
    json_object *value = member(object, key);
    return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : NULL;
}

static double number_member(json_object *object, const char *key) {
    json_object *value = member(object, key);
    if (json_object_is_type(value, json_type_double) || json_object_is_type(value, json_type_int))
        return json_object_get_double(value);
    return NAN;
}

result_row *result_file_find(const result_file *file, const char *key) {
    json_object *position = member(file->index, key);
    return position ? &file->rows[json_object_get_int64(position)] : NULL;
}

/* Makes room for one more, in an array whose capacity is the next power of two. */
static void *grown(void *array, size_t count, size_t size) {
    return count & (count - 1) ? array : reallocate(array, count ? 2 * count : 1, size);
}

static result_row *row_named(result_file *file, const char *name) {
    row_axes axes;
    const bool has_axes = row_axes_parse(name, &axes);
    char *key = has_axes ? row_axes_key(&axes) : text_printf("\"%s", name);
    result_row *row = result_file_find(file, key);
    if (row) {
        free(key);
        return row;
    }
    if (!file->index) file->index = json_object_new_object();
    json_object_object_add(file->index, key, json_object_new_int64((int64_t)file->count));
    file->rows = grown(file->rows, file->count, sizeof *file->rows);
    row = &file->rows[file->count++];
    *row = (result_row){.name = valid_utf8(name), .key = key};
    if (has_axes) row->axes = memcpy(allocate(1, sizeof axes), &axes, sizeof axes);
    return row;
}

static void add_repetition(result_row *row, double log_seconds) {
    row->log_seconds = grown(row->log_seconds, row->count, sizeof *row->log_seconds);
    row->log_seconds[row->count++] = log_seconds;
}

static void add_aggregate(result_row *row, json_object *entry, const char *kind, double seconds) {
    if (!(seconds >= 0 && seconds < 1e30)) return;
    if (!strcmp(kind, "mean")) row->mean_seconds = seconds;
    if (!strcmp(kind, "median")) row->median_seconds = seconds;
    if (strcmp(kind, "stddev") != 0) return;
    row->deviation_seconds = seconds;
    const double count = number_member(entry, "repetitions");
    if (count >= 1 && count <= 1e9) row->aggregated_count = (size_t)count;
}

static bool read_seconds(json_object *entry, double *seconds, problem *why) {
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"ns", 1e-9}, {"us", 1e-6}, {"ms", 1e-3}, {"s", 1}};
    json_object *given = member(entry, "time_unit");
    const char *unit = given ? json_object_get_string(given) : "ns";
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        *seconds = number_member(entry, "real_time") * units[i].seconds;
        if (!strcasecmp(unit, units[i].name)) return true;
    }
    return fail(why, "its time_unit is none of ns, us, ms and s");
}

/* The statistic that an entry holds, or NULL for a repetition. Old files tell only by the name. */
static const char *aggregate_kind(json_object *entry, const char *name) {
    const char *type = text_member(entry, "run_type"), *kind = text_member(entry, "aggregate_name");
    if (kind && *kind) return kind;
    const char *suffix = strrchr(name, '_');
    if (type) return strcmp(type, "aggregate") != 0 ? NULL : suffix ? suffix + 1 : "";
    static const char *const kinds[] = {"mean", "median", "stddev", "cv", "BigO", "RMS"};
    for (size_t i = 0; suffix && i < COUNT_OF(kinds); i++)
        if (!strcmp(suffix + 1, kinds[i])) return kinds[i];
    return NULL;
}

static result_row *row_of_entry(result_file *file, json_object *entry, const char *name,
                                const char *kind) {
    if (!kind) return row_named(file, name);
    const char *run_name = text_member(entry, "run_name");
    if (run_name) return row_named(file, run_name);
    const char *suffix = strrchr(name, '_');
    char *stem = text_printf("%.*s", (int)(suffix ? (size_t)(suffix - name) : strlen(name)), name);
    result_row *row = row_named(file, stem);
    free(stem);
    return row;
}

static const char *reported_error(json_object *entry) {
    static const char *const keys[][2] = {{"error_occurred", "error_message"},
                                          {"skipped", "skip_message"}};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (!json_object_get_boolean(member(entry, keys[i][0]))) continue;
        const char *message = text_member(entry, keys[i][1]);
        return message ? message : keys[i][0];
    }
    return NULL;
}

static bool read_entry(result_file *file, json_object *entry, problem *why) {
    const char *name = text_member(entry, "name");
    if (!name) return fail(why, "it has no name");
    if (strlen(name) > MAX_NAME_BYTES)
        return fail(why, "its name is longer than the limit of %d bytes", MAX_NAME_BYTES);
    const char *kind = aggregate_kind(entry, name);
    if (kind && (!strcmp(kind, "BigO") || !strcmp(kind, "RMS"))) return true; /* fits, not times */
    double seconds;
    if (!read_seconds(entry, &seconds, why)) return false;

    result_row *row = row_of_entry(file, entry, name, kind);
    row->wrong |= row->axes && number_member(entry, "wrong") > 0;
    const char *error = reported_error(entry);
    if (error) {
        if (!row->error) row->error = valid_utf8(error);
    } else if (kind) {
        add_aggregate(row, entry, kind, seconds);
    } else if (seconds > 1e-30 && seconds < 1e30) {
        add_repetition(row, log(seconds));
    } else {
        file->untimed++;
    }
    return true;
}

static bool read_entries(result_file *file, json_object *root, problem *why) {
    json_object *entries = member(root, "benchmarks");
    if (!json_object_is_type(entries, json_type_array))
        return fail(why, "not a Google Benchmark result: it has no \"benchmarks\" list");
    const double version = number_member(file->context, "qcoll_format_version");
    if (version > KNOWN_FORMAT_VERSION)
        return fail(why, "its format version is %g; compare it with a newer qcoll", version);
    for (size_t i = 0; i < json_object_array_length(entries); i++)
        if (!read_entry(file, json_object_array_get_idx(entries, i), why))
            return fail(why, "entry %zu of \"benchmarks\": %s", i + 1, why->text);
    return true;
}

bool result_file_read(const char *path, result_file *file, problem *why) {
    *file = (result_file){.path = valid_utf8(path)};
    json_object *root = read_json_file(path, MAX_RESULT_BYTES, why);
    if (!root) return false;
    file->context = json_object_get(member(root, "context"));
    const bool done = read_entries(file, root, why);
    json_object_put(root);
    return done || fail(why, "%s: %s", path, why->text);
}

void result_file_free(result_file *file) {
    for (size_t i = 0; i < file->count; i++) {
        result_row *row = &file->rows[i];
        free(row->name);
        free(row->key);
        free(row->axes);
        free(row->error);
        free(row->log_seconds);
    }
    free(file->rows);
    free(file->path);
    json_object_put(file->context);
    json_object_put(file->index);
    *file = (result_file){0};
}

void result_file_add_run(result_file *file, const result_file *run) {
    if (!file->context) file->context = json_object_get(run->context);
    for (size_t i = 0; i < run->count; i++) {
        const result_row *found = &run->rows[i];
        result_row *row = row_named(file, found->name);
        row->wrong |= found->wrong;
        if (found->error && !row->error) row->error = text_printf("%s", found->error);
        const double log_seconds = result_row_time(found).value;
        if (!isnan(log_seconds)) add_repetition(row, log_seconds);
    }
}

const char *result_file_context(const result_file *file, const char *key) {
    return json_object_get_string(member(file->context, key));
}

size_t result_row_repetitions(const result_row *row) {
    if (row->count) return row->count;
    if (row->mean_seconds <= 0 && row->median_seconds <= 0) return 0;
    return row->aggregated_count ? row->aggregated_count : 1;
}

estimate result_row_time(const result_row *row) {
    const double count = (double)result_row_repetitions(row);
    if (row->count || count == 0) return trimmed_mean(row->log_seconds, row->count);
    const double seconds = row->mean_seconds > 0 ? row->mean_seconds : row->median_seconds;
    const double relative = row->deviation_seconds / seconds;
    return (estimate){log(seconds), relative * relative / count, count - 1};
}
