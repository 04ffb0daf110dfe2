/* Builds the parts of a result file that come before its rows, and saves the file as it grows. */
#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/json.h"
#include "base/output.h"
#include "cases/options/options.h"
#include "commands/sweep/sweep.h"
#include "commit.h"
#include "runner/runner.h"

static json_object *new_date(void) {
    char date[40];
    const time_t now = time(NULL);
    const size_t length =
        strftime(date, sizeof date - 1, "%Y-%m-%dT%H:%M:%S%z", localtime_r(&now, &(struct tm){0}));
    /* Turn the time zone's "+0100" into "+01:00", as RFC 3339 requires. */
    memmove(date + length - 1, date + length - 2, 3);
    date[length - 2] = ':';
    return json_object_new_string(date);
}

/* Returns the quote mark that a config's value needs to be read back unchanged, or "". */
static const char *quote_for(const char *value) {
    const bool is_plain = !*value || (!strchr(" \t#;'\"", *value) &&
                                      !isspace((unsigned char)value[strlen(value) - 1]));
    return is_plain ? "" : !strchr(value, '"') ? "\"" : !strchr(value, '\'') ? "'" : "";
}

/* Writes the config out afresh from its entries. That drops its comments, which may be private. */
static json_object *new_config(const char *text) {
    entry_list entries = {0};
    if (text) read_config(text, "", &entries, &(problem){0});
    AUTO_FREE char *config = allocate(1, 1);
    FOR_EACH (e, entries.items, entries.count) {
        const char *quote = quote_for(e->value);
        if (e->key)
            text_append(&config, "%s = %s%s%s\n", e->key, quote, e->value, quote);
        else
            text_append(&config, "[%s%s%s]\n", quote, e->value, quote);
    }
    entry_list_free(&entries);
    return result_text(config);
}

static json_object *new_context(const request *asked, const machine *host) {
    char host_name[HOST_NAME_MAX + 1] = "";
    gethostname(host_name, HOST_NAME_MAX);
    json_object *words = json_object_new_array();
    for (int i = 0; i < asked->argc; i++)
        json_object_array_add(words, result_text(asked->argv[i]));

    json_object *context = json_object_new_object();
    put_count(context, "qcoll_format_version", QCOLL_FORMAT_VERSION);
    put_value(context, "date", new_date());
    put_value(context, "host_name", result_text(host_name));
    put_value(context, "executable", result_text(asked->argv[0]));
    put_text(context, "library_build_type",
             strcmp(QCOLL_BUILD_TYPE, "Debug") ? "release" : "debug");
    put_text(context, "qcoll_version", QC_VERSION);
    put_value(context, "build",
              result_text(QCOLL_COMMIT ", " QCOLL_COMPILER ", " QCOLL_BUILD_TYPE));
    put_value(context, "command", words);
    put_value(context, "config", new_config(asked->config_text));
    put_value(context, "profile", result_text(profile_in_use(asked)));
    put_value(context, "seed", json_object_new_int64(asked->seed));
    if (asked->workload) put_value(context, "workload", result_text(asked->workload));
    AUTO_FREE char *mpi_library = mpi_library_name();
    if (mpi_library) put_value(context, "mpi_library", result_text(mpi_library));
    machine_describe(host, context);
    return context;
}

static int compare_cases_at(const void *a, const void *b) {
    return case_compare(*(const bench_case *const *)a, *(const bench_case *const *)b);
}

/* Returns the "families" array for one section of the config. The array holds the index in `list`
 * of each case that the section asks for, except the cases that cannot run. `sorted` holds pointers
 * to the cases of `list`, in sorted order. */
static json_object *families_of(runner *r, const request *section, const case_list *list,
                                const bench_case **sorted) {
    json_object *families = json_object_new_array();
    case_list wanted;
    if (!runner_expand(r, section, &wanted, &(problem){0})) return families;
    FOR_EACH (c, wanted.cases, wanted.count) {
        const bench_case **found =
            bsearch(&c, sorted, list->count, sizeof(bench_case *), compare_cases_at);
        if (found) json_object_array_add(families, json_object_new_int64(*found - list->cases));
    }
    free(wanted.cases);
    return families;
}

static json_object *new_sections(runner *r, const request *asked, const case_list *list) {
    AUTO_FREE const bench_case **sorted = allocate(list->count, sizeof(bench_case *));
    for (size_t i = 0; i < list->count; i++)
        sorted[i] = &list->cases[i];
    qsort(sorted, list->count, sizeof(bench_case *), compare_cases_at);
    json_object *sections = json_object_new_array();
    for (size_t i = 0; i < asked->sweep_count; i++) {
        request alone = *asked;
        alone.sweeps += i;
        alone.sweep_count = 1;
        json_object *section = append_object(sections);
        put_value(section, "title", result_text(sweep_title(alone.sweeps[0])));
        put_value(section, "families", families_of(r, &alone, list, sorted));
    }
    return sections;
}

static json_object *new_skipped(const runner *r) {
    json_object *list = json_object_new_array();
    json_object_object_foreach (runner_skips(r), reason, names) {
        for (size_t i = 0; i < length_of(names); i++) {
            json_object *item = append_object(list);
            put_value(item, "name", json_object_get(item_at(names, i)));
            put_value(item, "reason", result_text(reason));
        }
    }
    return list;
}

void sweep_add_section(sweep *s, const char *title, size_t first) {
    json_object *section = append_object(member(s->outline, "sections"));
    put_text(section, "title", title);
    for (size_t i = first; i < s->count; i++)
        json_object_array_add(list_under(section, "families"), json_object_new_uint64(i));
}

/* ---- Saving ---- */

/* An unfinished result is saved this often, or less often if saving would take over a tenth of the
 * sweep's time. */
#define SAVE_PERIOD_SECONDS 2.0

bool sweep_prepare_file(sweep *s, problem *why) {
    const request *asked = s->asked;
    s->path = asked->output ? text_printf("%s", asked->output) : new_result_path(".json", why);
    if (!s->path || !check_output(asked, s->path, why)) return false;
    s->outline = json_object_new_object();
    put_value(s->outline, "context", new_context(asked, runner_machine(s->r)));
    put_value(s->outline, "sections", new_sections(s->r, asked, &s->cases));
    put_value(s->outline, "skipped", new_skipped(s->r));
    s->next_save_seconds = now_seconds() + SAVE_PERIOD_SECONDS;
    return true;
}

static void print_result(FILE *stream, const void *context) {
    const sweep *s = context;
    result_print(stream, s->outline, s->rows, s->count);
}

static char *save(const sweep *s, output out, bool is_complete, problem *why) {
    put_flag(member(s->outline, "context"), "complete", is_complete);
    out.print = print_result;
    out.context = s;
    return out.path ? output_save(&out, why) : NULL;
}

/* The first save chooses where the unfinished result goes. That is normally s->path, with
 * ".partial" appended if a file is there already. If s->path is a stream such as a pipe, which can
 * be written only once, a new file in results_folder() is used. Errors are ignored here, since the
 * final save reports them. */
void sweep_save_as_it_goes(sweep *s) {
    const double start = now_seconds();
    if (start < s->next_save_seconds) return;
    problem why;
    AUTO_FREE char *spare =
        !s->saved_path && output_is_stream(s->path) ? new_result_path(".json", &why) : NULL;
    if (s->saved_path)
        free(save(s, (output){.path = s->saved_path}, false, &why));
    else if (spare || !output_is_stream(s->path))
        s->saved_path = save(s, (output){spare ? spare : s->path, .cut_short = true}, false, &why);
    const double end = now_seconds();
    s->next_save_seconds = end + fmax(SAVE_PERIOD_SECONDS, 10 * (end - start));
}

char *sweep_save(sweep *s, bool is_complete, problem *why) {
    const bool goes_on = s->saved_path && !is_complete && !output_is_stream(s->path);
    const output out = {goes_on ? s->saved_path : s->path, .cut_short = !is_complete && !goes_on,
                        .measured = true};
    char *path = save(s, out, is_complete, why);
    if (path && s->saved_path && strcmp(path, s->saved_path) != 0) unlink(s->saved_path);
    return path;
}
