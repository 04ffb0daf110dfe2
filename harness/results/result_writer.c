#include "results/result_writer.h"

#include "base/json.h"
#include "base/quoting.h"
#include "results/home_folders.h"
#include "simd/kernels.h"

/* Adds to a JSON row the settings that really ran, with `auto` replaced by what it chose. */
static void put_resolved(json_object *row, const bench_case *c, const sample *s) {
    static const axis in_file_order[] = {AXIS_CHUNK,    AXIS_ACTIVE_WORKERS, AXIS_ALGORITHM,
                                         AXIS_PREFETCH, AXIS_BLOCK,          AXIS_STORE,
                                         AXIS_ISA};
    bench_case used = case_as_run(*c, s);
    if (!case_has_axis(c, AXIS_ALGORITHM)) used.algorithm = QC_ALGORITHM_AUTO;
    FOR_EACH (which, in_file_order, COUNT_OF(in_file_order)) {
        if (!case_axis_number(&used, *which)) continue;
        AUTO_FREE char *text = case_axis_text(&used, *which);
        put_value(row, axes[*which].resolved_field, new_axis_value(text));
    }
    const qc_kernels *kernels = s->isa && impls[c->impl].is_library ? qc_kernels_for(s->isa) : NULL;
    if (kernels) put_text(row, "isa_variant", kernels->variant);
    if (case_has_axis(c, AXIS_ACTIVE_WORKERS) || case_has_axis(c, AXIS_PREFETCH))
        put_flag(row, "from_profile", s->from_profile);
}

static void put_metric(json_object *row, const sample *s, metric which) {
    put_number(row, metrics[which].field, sample_get(s, which));
}

/* Adds the metrics and the other findings to a JSON row. Their order is part of the file format, so
 * some metrics are added early; adding one again in the loop does not move it. */
static void put_findings(json_object *row, const bench_case *c, const sample *s) {
    put_metric(row, s, METRIC_BYTES_PER_SECOND);
    if (s->verified) put_count(row, "wrong", s->wrong);
    if (s->first_wrong) put_value(row, "first_wrong", result_text(s->first_wrong));
    put_resolved(row, c, s);
    put_metric(row, s, METRIC_IMBALANCE);
    if (*s->cpus) put_text(row, "cpus", s->cpus);
    if (*s->memory_nodes) put_text(row, "memory_nodes", s->memory_nodes);
    put_flag(row, "unbound", s->unbound);
    put_metric(row, s, METRIC_HUGE_PAGE_SHARE);
    put_metric(row, s, METRIC_HOSTS);
    for (metric which = 0; which < METRIC_COUNT; which++) {
        if (which == METRIC_SNR) put_flag(row, "shared_cpus", s->shared_cpus);
        if (which == METRIC_ALGBW && *s->cache_level) put_text(row, "cache_level", s->cache_level);
        put_metric(row, s, which);
    }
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

static void put_failure(json_object *row, const char *failure) {
    put_flag(row, "error_occurred", true);
    put_value(row, "error_message", result_text(failure));
    put_times(row, &(sample){0});
}

static json_object *make_row(const timed_case *timed, size_t family, size_t repetition) {
    AUTO_FREE char *name = case_name(timed->what);
    json_object *row = json_object_new_object();
    put_text(row, "name", name);
    put_count(row, "family_index", family);
    put_count(row, "per_family_instance_index", 0);
    put_text(row, "run_name", name);
    put_text(row, "run_type", "iteration");
    put_count(row, "repetitions", timed->count);
    put_count(row, "repetition_index", repetition);
    put_count(row, "threads", 1); /* More would tell readers that the times are sums. */
    const char *path = impls[timed->what->impl].path;
    if (path) put_value(row, "kernel_path", result_text(path));
    if (repetition == timed->count) {
        put_failure(row, timed->failure);
        return row;
    }
    put_times(row, &timed->samples[repetition]);
    put_findings(row, timed->what, &timed->samples[repetition]);
    return row;
}

static size_t rows_of(const timed_case *timed) {
    return timed->count + (timed->failure != NULL);
}

enum { STYLE = JSON_C_TO_STRING_NOSLASHESCAPE | JSON_C_TO_STRING_SPACED };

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
    for (size_t i = 0; i < count; i++) {
        const row_axes own = row_axes_of_case(cases[i].what);
        json_object *fields = json_object_new_object();
        row_axes_put(fields, &own, true);
        for (size_t repetition = 0; repetition < rows_of(&cases[i]); repetition++) {
            json_object *row = make_row(&cases[i], i, repetition);
            put_value(row, "axes", json_object_get(fields));
            fprintf(out, "%s\n  %s", separator, json_object_to_json_string_ext(row, STYLE));
            json_object_put(row);
            separator = ",";
        }
        json_object_put(fields);
    }
    fprintf(out, "\n]\n}\n");
}

result_file result_as_file(json_object *outline, const timed_case *cases, size_t count) {
    result_file file = {.path = text_printf("this sweep")};
    for (size_t i = 0; i < count; i++) {
        if (rows_of(&cases[i])) result_file_add_case(&file, cases[i].what, i);
        for (size_t repetition = 0; repetition < rows_of(&cases[i]); repetition++) {
            json_object *row = make_row(&cases[i], i, repetition);
            result_file_add_entry(&file, row, &(problem){0});
            json_object_put(row);
        }
    }
    result_file_add_outline(&file, outline);
    return file;
}
