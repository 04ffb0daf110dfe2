#include "results/result_writer.h"

#include <string.h>

#include "base/json.h"
#include "base/quoting.h"
#include "results/home_folders.h"
#include "simd/kernels.h"

/* Adds to a JSON row the settings that really ran, with `auto` replaced by what it chose. */
static void put_resolved(json_object *row, const bench_case *c, const sample *s) {
    bench_case used = case_as_run(*c, s);
    if (!case_has_axis(c, AXIS_ALGORITHM)) used.algorithm = QC_ALGORITHM_AUTO;
    for (axis which = 0; which < AXIS_COUNT; which++) {
        if (!axes[which].resolved_field || !case_axis_number(&used, which)) continue;
        AUTO_FREE char *text = case_axis_text(&used, which);
        put_value(row, axes[which].resolved_field, new_axis_value(text));
    }
    const qc_kernels *kernels = s->isa && impls[c->impl].is_library ? qc_kernels_for(s->isa) : NULL;
    if (kernels) put_text(row, "isa_variant", kernels->variant);
    if (case_has_axis(c, AXIS_ACTIVE_WORKERS) || case_has_axis(c, AXIS_PREFETCH))
        put_flag(row, "from_profile", s->from_profile);
}

/* Adds to a JSON row the rest of a repetition's record: wrong elements, settings and placement. */
static void put_findings(json_object *row, const bench_case *c, const sample *s) {
    if (s->verified) put_count(row, "wrong", s->wrong);
    if (s->first_wrong) put_value(row, "first_wrong", result_text(s->first_wrong));
    put_resolved(row, c, s);
    if (*s->cpus) put_text(row, "cpus", s->cpus);
    if (*s->memory_nodes) put_text(row, "memory_nodes", s->memory_nodes);
    put_flag(row, "unbound", s->unbound);
    put_flag(row, "shared_cpus", s->shared_cpus);
    if (*s->cache_level) put_text(row, "cache_level", s->cache_level);
}

static void put_times(json_object *row, const sample *s) {
    put_count(row, "iterations", (uint64_t)s->iterations);
    put_number(row, "real_time", s->seconds * 1e9);
    put_number(row, "cpu_time", s->cpu_seconds * 1e9);
    put_text(row, "time_unit", "ns");
}

json_object *result_text(const char *text) {
    AUTO_FREE char *hidden = hide_home_folders(text);
    replace_invalid_utf8(hidden);
    return json_object_new_string(hidden);
}

enum { STYLE = JSON_C_TO_STRING_NOSLASHESCAPE | JSON_C_TO_STRING_SPACED };

static void add_repetition(timed_case *timed, json_object *fields) {
    text_list_add(&timed->repetitions, "%s", json_object_to_json_string_ext(fields, STYLE));
}

void timed_case_add(timed_case *timed, const sample *s) {
    json_object *row = json_object_new_object();
    put_times(row, s);
    for (metric which = 0; which < METRIC_COUNT; which++)
        put_number(row, metrics[which].field, sample_get(s, which));
    if (timed->what) put_findings(row, timed->what, s);
    add_repetition(timed, row);
    json_object_put(row);
}

/* Returns the fields that start each of a row's JSON entries, of which there is one per repetition.
 * `family` is the row's position in the file, and becomes its "family_index". */
static json_object *head_of(const timed_case *timed, size_t family) {
    json_object *head = json_object_new_object();
    put_text(head, "name", timed->name);
    put_count(head, "family_index", family);
    put_count(head, "per_family_instance_index", 0);
    put_text(head, "run_name", timed->name);
    put_text(head, "run_type", "iteration");
    put_count(head, "repetitions", timed->repetitions.count);
    /* Write 1 for "threads", or Google Benchmark's tools would take times as sums over threads. */
    put_count(head, "threads", 1);
    const char *path = timed->what ? impls[timed->what->impl].path : NULL;
    if (path) put_value(head, "kernel_path", result_text(path));
    if (timed->is_last_round) put_flag(head, "last_round", true);
    return head;
}

void timed_case_add_entry(timed_case *timed, json_object *entry) {
    json_object *head = head_of(timed, 0);
    put_count(head, "repetition_index", 0);
    put_count(head, "axes", 0);
    json_object_iter field;
    json_object_object_foreachC(head, field) json_object_object_del(entry, field.key);
    json_object_put(head);
    add_repetition(timed, entry);
}

void timed_case_free(timed_case *timed) {
    free(timed->name);
    text_list_free(&timed->repetitions);
    free(timed->failure);
}

/* Prints an object's members without its braces. */
static void print_members(FILE *out, const char *object) {
    fwrite(object + 1, 1, strlen(object) - strlen("{ }"), out);
}

static char *failure_fields(const char *failure) {
    json_object *fields = json_object_new_object();
    put_flag(fields, "error_occurred", true);
    put_value(fields, "error_message", result_text(failure));
    put_times(fields, &(sample){0});
    char *text = text_printf("%s", json_object_to_json_string_ext(fields, STYLE));
    json_object_put(fields);
    return text;
}

static size_t entries_of(const timed_case *timed) {
    return timed->repetitions.count + (timed->failure != NULL);
}

/* Prints a row's entries, each on a line of its own after `*separator`. */
static void print_entries(FILE *out, const timed_case *timed, size_t family,
                          const char **separator) {
    json_object *head = head_of(timed, family), *fields = json_object_new_object();
    if (timed->what) {
        const row_axes own = row_axes_of_case(timed->what);
        row_axes_put(fields, &own, true);
    }
    const char *head_text = json_object_to_json_string_ext(head, STYLE);
    const char *axes_text = json_object_to_json_string_ext(fields, STYLE);
    AUTO_FREE char *failure = timed->failure ? failure_fields(timed->failure) : NULL;
    for (size_t i = 0; i < entries_of(timed); i++) {
        fprintf(out, "%s\n  {", *separator);
        print_members(out, head_text);
        fprintf(out, ", \"repetition_index\": %zu,", i);
        print_members(out, i < timed->repetitions.count ? timed->repetitions.items[i] : failure);
        fprintf(out, ", \"axes\": %s }", axes_text);
        *separator = ",";
    }
    json_object_put(head);
    json_object_put(fields);
}

/* Prints one member of the file's root. Each item of a list gets a line of its own. */
static void print_member(FILE *out, const char *key, json_object *value) {
    fprintf(out, "\"%s\": ", key);
    if (!json_object_is_type(value, json_type_array)) {
        fprintf(out, "%s,\n",
                json_object_to_json_string_ext(value, STYLE | JSON_C_TO_STRING_PRETTY));
        return;
    }
    fputc('[', out);
    for (size_t i = 0; i < json_object_array_length(value); i++)
        fprintf(out, "%s\n  %s", i ? "," : "",
                json_object_to_json_string_ext(item_at(value, i), STYLE));
    fputs("\n],\n", out);
}

void result_print(FILE *out, json_object *outline, const timed_case *cases, size_t count) {
    fputs("{\n", out);
    json_object_object_foreach (outline, key, value)
        print_member(out, key, value);
    fputs("\"benchmarks\": [", out);
    const char *separator = "";
    for (size_t i = 0; i < count; i++)
        print_entries(out, &cases[i], i, &separator);
    fprintf(out, "\n]\n}\n");
}

static void add_entry(result_file *file, const timed_case *timed, const char *fields) {
    json_object *entry = json_tokener_parse(fields);
    put_text(entry, "name", timed->name);
    result_file_add_entry(file, entry, &(problem){0});
    json_object_put(entry);
}

result_file result_as_file(json_object *outline, const timed_case *cases, size_t count) {
    result_file file = {.path = text_printf("this sweep")};
    FOR_EACH (timed, cases, count) {
        if (timed->what && entries_of(timed))
            result_file_add_case(&file, timed->what, (size_t)(timed - cases));
        FOR_EACH (fields, timed->repetitions.items, timed->repetitions.count)
            add_entry(&file, timed, *fields);
        AUTO_FREE char *failure = timed->failure ? failure_fields(timed->failure) : NULL;
        if (failure) add_entry(&file, timed, failure);
    }
    result_file_add_outline(&file, outline);
    return file;
}
