#include "results/accuracy_file.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/json.h"
#include "base/quoting.h"
#include "base/words.h"
#include "cases/case.h"
#include "format/format.h"

enum { FORMAT_VERSION = 2, MAX_FILE_BYTES = 4 << 20 };

static json_object *parse_file(const char *path, problem *why) {
    size_t bytes;
    AUTO_FREE char *text = read_text_file(path, MAX_FILE_BYTES, &bytes, why);
    json_object *root = text ? parse_json(text, bytes, why) : NULL;
    if (text && !root) problem_set(why, "%s: %s", path, why->text);
    return root;
}

static bool has_our_kind(json_object *root) {
    const char *kind = text_member(root, "kind");
    return kind && same_word(kind, "accuracy");
}

bool is_accuracy_file(const char *path) {
    struct stat status;
    if (stat(path, &status) || !S_ISREG(status.st_mode)) return false;
    json_object *root = parse_file(path, &(problem){0});
    const bool is_ours = has_our_kind(root);
    json_object_put(root);
    return is_ours;
}

static bool read_count(json_object *root, const char *key, double most, size_t *count,
                       problem *why) {
    const double number = number_member(root, key);
    if (!(number >= 1 && number <= most && number == floor(number)))
        return fail(why, "\"%s\" must be a whole number from 1 to %.0f", key, most);
    *count = (size_t)number;
    return true;
}

static bool read_format(json_object *entry, qc_format *format, problem *why) {
    const char *name = text_member(entry, "format");
    if (!name) return fail(why, "it has no \"format\"");
    if (same_word(name, "bf16")) return true;
    static const axis keys[] = {AXIS_FORMAT, AXIS_SCALE, AXIS_GROUP};
    bench_case c = {0};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const char *value = json_object_get_string(member(entry, axis_name(keys[i])));
        if (!value) return fail(why, "it has no \"%s\"", axis_name(keys[i]));
        if (!case_set_axis(&c, keys[i], value, why)) return false;
    }
    const char *rule = text_member(entry, "mx_rule");
    if (rule && !case_set_axis(&c, AXIS_MX_RULE, rule, why)) return false;
    *format = c.format;
    const char *fault = qc_format_fault(c.format);
    return !fault || fail(why, "%s", fault);
}

static bool read_row(json_object *entry, accuracy_row *row, problem *why) {
    json_object *divergence;
    const bool is_null =
        json_object_object_get_ex(entry, "kl_divergence", &divergence) && !divergence;
    *row = (accuracy_row){
        .kl_divergence = is_null ? INFINITY : number_member(entry, "kl_divergence"),
        .kl_standard_error = number_member(entry, "kl_standard_error"),
        .top_token_changed = number_member(entry, "top_token_changed"),
        .perplexity = number_member(entry, "perplexity"),
    };
    json_object *layers = member(entry, "worst_layers");
    for (size_t i = 0; i < length_of(layers); i++)
        if (!text_member(item_at(layers, i), "name"))
            return fail(why, "one of its \"worst_layers\" has no name");
    return read_format(entry, &row->format, why) &&
           (row->kl_divergence >= 0 || fail(why, "\"kl_divergence\" must be a number, 0 or more"));
}

static bool read_rows(json_object *list, accuracy_file *file, problem *why) {
    for (size_t i = 0; i < length_of(list); i++) {
        accuracy_row *row = &APPEND(file->rows, file->count);
        if (!read_row(item_at(list, i), row, why))
            return fail(why, "entry %zu of \"formats\": %s", i + 1, why->text);
        if (accuracy_file_find(file, row->format) != row)
            return fail(why, "entry %zu of \"formats\" repeats an earlier one", i + 1);
    }
    return (file->count && !file->rows->format.codes) ||
           fail(why, "\"formats\" must be a list that starts with bf16");
}

static bool read_sum(json_object *root, accuracy_file *file, problem *why) {
    const char *sum = json_object_get_string(member(root, "sum"));
    if (!sum || same_word(sum, "exact")) return true;
    if (!same_word(sum, "per-host")) return fail(why, "\"sum\" must be exact or per-host");
    size_t hosts;
    if (!read_count(root, "hosts", file->ranks, &hosts, why)) return false;
    file->hosts = (int)hosts;
    return true;
}

static bool read_root(json_object *root, accuracy_file *file, problem *why) {
    size_t version, ranks;
    if (!has_our_kind(root)) return fail(why, "not a file from python -m qcoll.evaluate");
    if (!read_count(root, "qcoll_format_version", 1e9, &version, why)) return false;
    if (version > FORMAT_VERSION)
        return fail(why, "its format version is %zu; read it with a newer qcoll", version);
    const char *model = text_member(root, "model");
    if (!model) return fail(why, "it names no \"model\"");
    if (!read_count(root, "ranks", QC_MAX_RANKS, &ranks, why)) return false;
    file->model = valid_utf8(model);
    file->ranks = (int)ranks;
    file->perplexity = number_member(root, "perplexity");
    return read_sum(root, file, why) && read_count(root, "tokens", 1e9, &file->tokens, why) &&
           read_count(root, "hidden_size", 1e9, &file->hidden_size, why) &&
           read_count(root, "layers", 1e9, &file->layers, why) &&
           read_rows(member(root, "formats"), file, why);
}

bool accuracy_file_read(const char *path, accuracy_file *file, problem *why) {
    *file = (accuracy_file){.path = valid_utf8(path)};
    json_object *root = parse_file(path, why);
    if (!root) return false;
    const bool done = read_root(root, file, why);
    json_object_put(root);
    return done || fail(why, "%s: %s", path, why->text);
}

void accuracy_file_free(accuracy_file *file) {
    free(file->rows);
    free(file->model);
    free(file->path);
    *file = (accuracy_file){0};
}

const accuracy_row *accuracy_file_find(const accuracy_file *file, qc_format format) {
    for (size_t i = 0; i < file->count; i++)
        if (!memcmp(&file->rows[i].format, &format, sizeof format)) return &file->rows[i];
    return NULL;
}
