#include "results/result_reader.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/quoting.h"
#include "machine/topology.h"

enum { AMBIGUOUS = -1 };

static result_row *look_up(const result_file *file, json_object *index, const char *text) {
    json_object *found = member(index, text);
    const int64_t position = found ? json_object_get_int64(found) : AMBIGUOUS;
    return position == AMBIGUOUS ? NULL : &file->rows[position];
}

result_row *result_file_named(const result_file *file, const char *name) {
    return look_up(file, file->by_name, name);
}

result_row *result_file_find(const result_file *file, const char *key) {
    return look_up(file, file->by_key, key);
}

static void add_to_index(json_object **index, const char *text, size_t position) {
    if (!*index) *index = json_object_new_object();
    const int64_t entry = member(*index, text) ? AMBIGUOUS : (int64_t)position;
    json_object_object_add(*index, text, json_object_new_int64(entry));
}

static row_axes *copy_of(const row_axes *parsed) {
    return memcpy(allocate(1, sizeof *parsed), parsed, sizeof *parsed);
}

static result_row *add_row(result_file *file, result_row row) {
    row.key = row.axes ? row_axes_key(row.axes, NULL) : text_printf("\"%s", row.name);
    add_to_index(&file->by_name, row.name, file->count);
    add_to_index(&file->by_key, row.key, file->count);
    APPEND(file->rows, file->count) = row;
    return &file->rows[file->count - 1];
}

void result_file_add_case(result_file *file, const bench_case *c, size_t family) {
    const row_axes own = row_axes_of_case(c);
    AUTO_FREE char *number = text_printf("%zu", family);
    add_to_index(&file->by_family, number, file->count);
    add_row(file, (result_row){.name = case_name(c), .axes = copy_of(&own)});
}

/* Returns the file's row of that name, and adds one if there is none. */
static result_row *row_named(result_file *file, const char *raw_name, bool is_users_kernel) {
    AUTO_FREE char *name = valid_utf8(raw_name);
    result_row *found = result_file_named(file, name);
    if (found) return found;
    result_row row = {.name = text_printf("%s", name)};
    if (!file->times_only) row_name_parse(&row, is_users_kernel);
    return add_row(file, row);
}

static void note_resolved(result_row *row, json_object *entry) {
    if (row->resolved || !row->axes || !member(entry, axes[AXIS_ISA].resolved_field)) return;
    row->resolved = copy_of(row->axes);
    for (axis which = 0; which < AXIS_COUNT; which++) {
        const char *field = axes[which].resolved_field;
        const char *value = field ? json_object_get_string(member(entry, field)) : NULL;
        if (value) row_axes_set(row->resolved, which, value, &(problem){0});
    }
}

static void note_flag(json_object *flag, bool *was_true, bool *was_false) {
    if (flag) *(json_object_get_boolean(flag) ? was_true : was_false) = true;
}

/* Appends the value, unless it is NaN or so large that later arithmetic would overflow. */
static void add_value(metric_values *list, double value) {
    if (fabs(value) < 1e30) APPEND(list->values, list->count) = value;
}

static void note_fields(const result_file *file, result_row *row, json_object *entry) {
    const bool is_ours = file->times_only ? file->is_sweep : result_row_has_our_op(row);
    const double wrong = is_ours ? number_member(entry, "wrong") : NAN;
    row->verified |= !isnan(wrong);
    if (wrong > (double)row->wrong) row->wrong = (uint64_t)fmin(ceil(wrong), 1e18);
    const char *first_wrong = text_member(entry, "first_wrong");
    if (first_wrong && !row->first_wrong) row->first_wrong = valid_utf8(first_wrong);
    row->unbound |= json_object_get_boolean(member(entry, "unbound"));
    row->is_last_round |= json_object_get_boolean(member(entry, "last_round"));
    note_flag(member(entry, "shared_cpus"), &row->shared_cpus, &row->own_cpus);
    if (file->times_only) return;
    note_flag(member(entry, "from_profile"), &row->from_profile, &row->not_from_profile);
    const char *cpus = text_member(entry, "cpus");
    if (cpus && !row->cpus) row->cpus = valid_utf8(cpus);
    const char *level = text_member(entry, "cache_level");
    if (level) sscanf(level, "%15[A-Za-z0-9]", row->cache_level);
    note_resolved(row, entry);
    for (metric which = 0; which < METRIC_COUNT; which++)
        add_value(&row->metrics[which], number_member(entry, metrics[which].field));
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

/* Returns the statistic that an entry holds, such as "mean", or NULL for a repetition. Old versions
 * of Google Benchmark tell this only by the end of the name. */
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

/* Returns the row that an entry belongs to, and adds that row if it is new. `kind` is the entry's
 * statistic, or NULL for a repetition. An entry such as "BM_sort_mean" belongs to the row
 * "BM_sort". */
static result_row *row_of_entry(result_file *file, json_object *entry, const char *name,
                                const char *kind) {
    const char *run_name = kind ? text_member(entry, "run_name") : name;
    const char *suffix = strrchr(name, '_');
    AUTO_FREE char *stem =
        run_name ? NULL : text_printf("%.*s", suffix ? (int)(suffix - name) : MAX_NAME_BYTES, name);
    return row_named(file, run_name ? run_name : stem, member(entry, "kernel_path"));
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

/* Turns NULs into spaces, since a NUL would cut a name short and so merge different rows. */
static void blank_nuls(json_object *name) {
    const int bytes = json_object_get_string_len(name);
    if (!bytes || strlen(json_object_get_string(name)) == (size_t)bytes) return;
    AUTO_FREE char *text =
        memcpy(allocate((size_t)bytes + 1, 1), json_object_get_string(name), (size_t)bytes);
    for (int i = 0; i < bytes; i++)
        if (!text[i]) text[i] = ' ';
    json_object_set_string(name, text);
}

bool result_file_add_entry(result_file *file, json_object *entry, problem *why) {
    blank_nuls(member(entry, "name"));
    blank_nuls(member(entry, "run_name"));
    const char *name = text_member(entry, "name");
    if (!name) return fail(why, "it has no name");
    if (strlen(name) > MAX_NAME_BYTES)
        return fail(why, "its name is longer than the limit of %d bytes", MAX_NAME_BYTES);
    const char *kind = aggregate_kind(entry, name);
    if (kind && (!strcmp(kind, "BigO") || !strcmp(kind, "RMS")))
        return true; /* Google Benchmark's fits of asymptotic complexity hold no time. */
    double seconds;
    if (!read_seconds(entry, &seconds, why)) return false;

    const size_t known = file->count;
    result_row *row = row_of_entry(file, entry, name, kind);
    const char *family = json_object_get_string(member(entry, "family_index"));
    if (family && file->count > known) add_to_index(&file->by_family, family, known);
    if (!kind || (!row->count && !strcmp(kind, "median"))) note_fields(file, row, entry);
    const char *error = reported_error(entry);
    if (error) {
        if (!row->error) row->error = valid_utf8(error);
        row->failed |= json_object_get_boolean(member(entry, "error_occurred"));
    } else if (kind) {
        add_aggregate(row, entry, kind, seconds);
    } else if (seconds > 1e-30 && seconds < 1e30) {
        APPEND(row->log_seconds, row->count) = log(seconds);
    } else {
        file->untimed++;
    }
    return true;
}

/* Reads one item of the file's "sections" list. Its "families" array names the section's rows by
 * their "family_index". A case that never ran has no row, and is left out of the section. */
static result_section read_section(const result_file *file, json_object *entry) {
    const char *title = text_member(entry, "title");
    result_section section = {.title = text_printf("%s", title ? title : "")};
    json_object *families = member(entry, "families");
    for (size_t i = 0; i < length_of(families); i++) {
        const char *family = json_object_get_string(item_at(families, i));
        const result_row *row = family ? look_up(file, file->by_family, family) : NULL;
        if (row) APPEND(section.rows, section.count) = (size_t)(row - file->rows);
    }
    return section;
}

/* Returns the commit of the program that was timed, or NULL. In qcoll's files, the context's
 * "build" starts with it: "63a1a7e4f23e, GNU 12.2.0, Release". Other programs can give theirs with
 * --benchmark_context=commit=... */
static char *find_commit(const result_file *file) {
    const char *given = result_file_context(file, "commit");
    if (given && *given) return valid_utf8(given);
    const char *build = text_member(file->context, "build");
    if (!build || strspn(build, "0123456789abcdef") < 7) return NULL;
    AUTO_FREE char *first = text_printf("%.*s", (int)strcspn(build, ", "), build);
    return valid_utf8(first);
}

void result_file_add_outline(result_file *file, json_object *root) {
    file->context = json_object_get(member(root, "context"));
    file->commit = find_commit(file);
    file->skipped = json_object_get(member(root, "skipped"));
    json_object *sections = member(root, "sections");
    for (size_t i = 0; i < length_of(sections); i++) {
        const result_section section = read_section(file, item_at(sections, i));
        APPEND(file->sections, file->section_count) = section;
    }
}

bool result_file_add_skipped(result_file *file, problem *why) {
    for (size_t i = 0; i < length_of(file->skipped); i++) {
        json_object *entry = item_at(file->skipped, i);
        const char *name = text_member(entry, "name"), *reason = text_member(entry, "reason");
        if (!name || !reason || strlen(name) > MAX_NAME_BYTES)
            return fail(why,
                        "%s: entry %zu of \"skipped\" needs a reason, and a name of up to %d bytes",
                        file->path, i + 1, MAX_NAME_BYTES);
        result_row *row = row_named(file, name, false);
        if (!row->error) row->error = valid_utf8(reason);
    }
    return true;
}

static bool has_known_version(json_object *root, problem *why) {
    const double version = number_member(member(root, "context"), "qcoll_format_version");
    return !(version > QCOLL_FORMAT_VERSION) ||
           fail(why, "its format version is %g; read it with a newer qcoll", version);
}

static bool take_entry(void *context, json_object *root, json_object *entry, problem *why) {
    result_file *file = context;
    if (!file->entries++) {
        if (!has_known_version(root, why)) return false;
        file->is_sweep = member(member(root, "context"), "qcoll_format_version");
    }
    return result_file_add_entry(file, entry, why) ||
           fail(why, "entry %zu of \"benchmarks\": %s", file->entries, why->text);
}

int result_file_cpu_count(const result_file *file) {
    const char *text = result_file_context(file, "allowed_cpus");
    AUTO_FREE cpu_lists *lists = allocate(1, sizeof *lists);
    return text && cpu_lists_parse(text, lists, &(problem){0}) ? lists->starts[1] : 0;
}

/* Sets `shared_cpus` on the rows that had more workers than CPUs, since files from before qcoll 0.3
 * lack that field. Rows that list their own CPUs are left alone. So are MPI rows, as the file lists
 * only the first rank's CPUs. */
static void find_shared_cpus(result_file *file) {
    const int cpus = result_file_cpu_count(file);
    FOR_EACH (row, file->rows, cpus ? file->count : 0) {
        if (row->own_cpus || !result_row_has_our_op(row)) continue;
        const bench_case *c = &row->axes->values;
        const int ranks = case_is_collective(c) ? c->ranks : 1;
        row->shared_cpus |= c->launch != LAUNCH_MPI && (int64_t)ranks * c->workers > cpus;
    }
}

static bool read_file(const char *path, result_file *file, problem *why) {
    json_object *root = read_json_file(path, "benchmarks", take_entry, file, why);
    if (!root) return false;
    result_file_add_outline(file, root);
    find_shared_cpus(file);
    const bool done =
        json_object_is_type(member(root, "benchmarks"), json_type_array)
            ? has_known_version(root, why)
            : fail(why, "not a Google Benchmark result: it has no \"benchmarks\" list");
    json_object_put(root);
    return done || fail(why, "%s: %s", path, why->text);
}

bool result_file_read(const char *path, result_file *file, problem *why) {
    *file = (result_file){.path = valid_utf8(path)};
    return read_file(path, file, why);
}

bool result_file_read_times(const char *path, result_file *file, problem *why) {
    *file = (result_file){.path = valid_utf8(path), .times_only = true};
    return read_file(path, file, why);
}

void result_file_free(result_file *file) {
    FOR_EACH (row, file->rows, file->count) {
        free(row->name);
        text_list_free(&row->parts);
        free(row->key);
        free(row->axes);
        free(row->resolved);
        json_object_put(row->other_axes);
        free(row->error);
        free(row->first_wrong);
        free(row->cpus);
        for (metric which = 0; which < METRIC_COUNT; which++)
            free(row->metrics[which].values);
        free(row->log_seconds);
    }
    for (size_t i = 0; i < file->section_count; i++) {
        free(file->sections[i].title);
        free(file->sections[i].rows);
    }
    free(file->sections);
    free(file->rows);
    free(file->path);
    free(file->commit);
    json_object_put(file->context);
    json_object_put(file->skipped);
    json_object_put(file->by_family);
    json_object_put(file->by_name);
    json_object_put(file->by_key);
    *file = (result_file){0};
}

void result_file_add_run(result_file *file, const result_file *run) {
    if (!file->context) file->context = json_object_get(run->context);
    if (!file->skipped) file->skipped = json_object_get(run->skipped);
    FOR_EACH (found, run->rows, run->count) {
        result_row *row = row_named(file, found->name, false);
        if (found->wrong > row->wrong) row->wrong = found->wrong;
        row->failed |= found->failed;
        row->is_last_round |= found->is_last_round;
        row->shared_cpus |= found->shared_cpus;
        if (found->error && !row->error) row->error = text_printf("%s", found->error);
        if (found->first_wrong && !row->first_wrong)
            row->first_wrong = text_printf("%s", found->first_wrong);
        for (metric which = 0; which < METRIC_COUNT; which++)
            add_value(&row->metrics[which], result_row_metric(found, which));
        const double log_seconds = result_row_time(found).value;
        if (!isnan(log_seconds)) APPEND(row->log_seconds, row->count) = log_seconds;
    }
}

const char *result_file_context(const result_file *file, const char *key) {
    return json_object_get_string(member(file->context, key));
}

bool result_file_host_was_busy(const result_file *file) {
    return json_object_get_boolean(member(file->context, "busy_host"));
}

json_object *result_row_fields(const result_row *row, bool with_defaults) {
    json_object *fields = json_object_new_object();
    put_value(fields, axis_name(AXIS_OP), NULL); /* so that it comes first */
    if (row->axes) row_axes_put(fields, row->axes, with_defaults);
    if (!row->other_axes) return fields;
    json_object_object_foreach (row->other_axes, name, value)
        put_value(fields, name, json_object_get(value));
    return fields;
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

double result_row_seconds(const result_row *row) {
    return exp(result_row_time(row).value);
}

static double mean_like_times(const metric_values *list) {
    AUTO_FREE double *logs = allocate(list->count, sizeof *logs);
    size_t count = 0;
    FOR_EACH (value, list->values, list->count)
        if (*value > 0) logs[count++] = log(*value);
    return exp(trimmed_mean(logs, count).value);
}

static double most_named_rank(const metric_values *list) {
    size_t votes[QC_MAX_RANKS] = {0}, winner = 0;
    FOR_EACH (value, list->values, list->count) {
        if (*value < 0 || *value >= QC_MAX_RANKS) continue;
        if (++votes[(size_t)*value] > votes[winner]) winner = (size_t)*value;
    }
    return votes[winner] ? (double)winner : NAN;
}

double result_row_metric(const result_row *row, metric which) {
    const metric_values *list = &row->metrics[which];
    if (!list->count) return NAN;
    switch (metrics[which].combine) {
    case LIKE_TIMES: return mean_like_times(list);
    case MOST_NAMED_RANK: return most_named_rank(list);
    default: return median_of(list->values, list->count);
    }
}

double result_row_spread(const result_row *row) {
    if (row->count < 2) return NAN;
    AUTO_FREE double *seconds = allocate(row->count, sizeof *seconds);
    for (size_t i = 0; i < row->count; i++)
        seconds[i] = exp(row->log_seconds[i]);
    return sqrt(robust_variance(seconds, row->count)) / median_of(seconds, row->count);
}

/* Returns whether the row's accuracy was measured. The SNR alone cannot tell, since a file omits an
 * SNR that is infinite or NaN. METRIC_FLUSHED_SHARE, the share of values quantized to zero, is
 * written whenever accuracy was measured. */
bool result_row_has_accuracy(const result_row *row) {
    return row->metrics[METRIC_FLUSHED_SHARE].count || row->metrics[METRIC_SNR].count;
}

double result_row_snr_db(const result_row *row) {
    return snr_db_or_exact(result_row_metric(row, METRIC_SNR),
                           result_row_metric(row, METRIC_MAX_ERROR));
}

const char *result_row_status(const result_row *row) {
    if (row->error) return row->failed ? "failed" : "skipped";
    if (row->wrong) return "wrong";
    return result_row_repetitions(row) ? "ok" : "untimed";
}

bool result_row_left_format_unused(const result_row *row) {
    if (!result_row_has_our_op(row) || result_row_spans_hosts(row)) return false;
    bench_case c = row->axes->values;
    case_normalize(&c);
    return case_quantizes_only_across_hosts(&c);
}
