#include "results/apply.h"

#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/quoting.h"
#include "results/home_folders.h"

#define EXPORT_PROFILE "export QCOLL_PROFILE=\"$PWD/%s\""

/* The best settings for each size of one job, such as an all-reduce of bf16 on 4 ranks. `server`
 * holds the settings to give an inference server, which uses the same threads for all sizes. Its
 * `workers` is the highest among the sizes' best settings. Its other settings are those of the
 * largest size, which moves the most bytes. */
typedef struct job {
    const sweep_answer **answers;
    size_t count;
    bench_case server;
    bool also_unquantized; /* `server` also suits the unquantized version of the job. */
} job;

static bool can_be_applied(const sweep_answer *answer) {
    const bench_case *c = &answer->settings;
    if (!impls[c->impl].is_library || !case_has_data(c)) return false;
    for (axis which = 0; which < AXIS_COUNT; which++)
        if (answer->varied.has[which] && (case_is_collective(c) || axis_is(which, TAG_TUNING)))
            return true;
    return false;
}

static void add_answer(job *own, const sweep_answer *answer) {
    const int workers = own->server.workers;
    if (!own->count || answer->settings.elements > own->server.elements)
        own->server = answer->settings;
    own->server.workers = workers > answer->settings.workers ? workers : answer->settings.workers;
    APPEND(own->answers, own->count) = answer;
}

static bool is_unquantized_twin(const job *plain, const job *own) {
    bench_case c = own->server;
    c.impl = IMPL_UNQUANTIZED;
    case_normalize(&c);
    return own->server.impl == IMPL_QCOLL && own->server.in && plain->count == own->count &&
           !compare_ignoring(&c, &plain->server, TAG_TUNING);
}

/* Drops each unquantized job that needs the same `server` settings as its quantized version, and
 * sets `also_unquantized` on that version. */
static void merge_twins(job *jobs, size_t *count) {
    size_t kept = 0;
    FOR_EACH (plain, jobs, *count) {
        FOR_EACH (own, jobs, plain->server.impl == IMPL_UNQUANTIZED ? *count : 0) {
            if (!is_unquantized_twin(plain, own)) continue;
            own->also_unquantized = true;
            plain->count = 0;
        }
    }
    FOR_EACH (own, jobs, *count) {
        if (own->count)
            jobs[kept++] = *own;
        else
            free((void *)own->answers);
    }
    *count = kept;
}

static job *gather_jobs(const answer_list *answers, size_t *count) {
    axis_set ignored = settings_axes();
    ignored.has[AXIS_ELEMENTS] = ignored.has[AXIS_SHAPE] = true;
    json_object *positions = json_object_new_object();
    job *jobs = NULL;
    *count = 0;
    FOR_EACH (answer, answers->items, answers->count) {
        if (!can_be_applied(answer)) continue;
        AUTO_FREE char *key = row_axes_key(answer->best->axes, &ignored);
        const size_t at = position_of(positions, key);
        while (at >= *count)
            APPEND(jobs, *count) = (job){0};
        add_answer(&jobs[at], answer);
    }
    json_object_put(positions);
    merge_twins(jobs, count);
    return jobs;
}

static void append_flag(char **command, const bench_case *c, axis which) {
    AUTO_FREE char *value = case_axis_label(c, which);
    AUTO_FREE char *word = quoted_for_shell(value);
    text_append(command, " --%s %s", axis_name(which), word);
}

/* Appends a flag that lists the job's sizes to `command`. The flag is --shape if every size has a
 * shape, and otherwise --elements. */
static void append_sizes(char **command, const job *own) {
    axis which = AXIS_SHAPE;
    FOR_EACH (answer, own->answers, own->count)
        if (!(*answer)->settings.columns) which = AXIS_ELEMENTS;
    text_append(command, " --%s ", axis_name(which));
    FOR_EACH (answer, own->answers, own->count) {
        AUTO_FREE char *size = case_axis_label(&(*answer)->settings, which);
        text_append(command, "%s%s", answer == own->answers ? "" : ",", size);
    }
}

/* Adds the `qcoll tune` command for the job. Its flags leave out the tuning axes, which `tune`
 * searches by itself. */
static void add_tune_command(recipe *made, const job *own, const char *profile) {
    const bench_case *c = &own->server;
    AUTO_FREE char *command = c->launch == LAUNCH_MPI
                                  ? text_printf("mpirun -n %d qcoll tune", c->ranks)
                                  : text_printf("qcoll tune");
    for (axis which = 0; which < AXIS_FIRST_PARAM; which++) {
        const bool is_always_named = which == AXIS_OP || which == AXIS_FORMAT ||
                                     which == AXIS_RANKS || which == AXIS_WORKERS;
        const bool names_files = which == AXIS_VALUES && c->values == VALUES_FILES;
        if (case_has_axis(c, which) && !axis_is(which, TAG_TUNING | TAG_SIZE) && !names_files &&
            (is_always_named || case_compare_axis(c, &default_case, which)))
            append_flag(&command, c, which);
        if (which == AXIS_IMPL && own->also_unquantized)
            text_append(&command, " --impl unquantized,qcoll");
    }
    append_sizes(&command, own);
    text_list_add(&made->commands, "%s -o %s", command, profile);
}

/* Returns the CPU list of a row with the same ranks, workers and placement as `server`, or NULL. */
static const char *cpus_of(const result_file *file, const bench_case *server) {
    FOR_EACH (row, file->rows, file->count) {
        if (!row->cpus || !row->axes || row->shared_cpus || result_row_spans_hosts(row)) continue;
        const bench_case *c = &row->axes->values;
        if (case_is_collective(c) && c->ranks == server->ranks && c->workers == server->workers &&
            !strcmp(c->place, server->place) && !row->cpus[strspn(row->cpus, "0123456789,-|")])
            return row->cpus;
    }
    return NULL;
}

static void add_cpus(recipe *made, const result_file *file, const bench_case *c) {
    const char *cpus = cpus_of(file, c);
    if (cpus) {
        text_list_add(&made->commands, "export VLLM_CPU_OMP_THREADS_BIND='%s'", cpus);
        return;
    }
    AUTO_FREE char *flags = NULL;
    append_flag(&flags, c, AXIS_RANKS);
    append_flag(&flags, c, AXIS_WORKERS);
    if (case_compare_axis(c, &default_case, AXIS_PLACE)) append_flag(&flags, c, AXIS_PLACE);
    text_list_add(&made->commands, "qcoll topo%s  # gives VLLM_CPU_OMP_THREADS_BIND", flags);
}

/* Returns a format as QCOLL_FORMAT spells it, such as "e4m3/mx/32". The caller frees it. */
static char *format_text(qc_format format) {
    return text_printf("%s/%s/%u", qc_type_names[format.codes], qc_scale_names[format.scale],
                       format.group_elements);
}

static void add_variables(recipe *made, const job *own, const char *profile) {
    const bench_case *c = &own->server;
    AUTO_FREE char *line = text_printf(EXPORT_PROFILE, profile);
    if (case_is_collective(c)) text_append(&line, " QCOLL_VLLM=1 QCOLL_WORKERS=%d", c->workers);
    if (case_is_collective(c) && case_compare_axis(c, &default_case, AXIS_PLACE)) {
        AUTO_FREE char *place = quoted_for_shell(c->place);
        text_append(&line, " QCOLL_PLACEMENT=%s", place);
    }
    if (c->sum != QC_SUM_EXACT) text_append(&line, " QCOLL_SUM=%s", qc_sum_names[c->sum]);
    text_list_add(&made->commands, "%s", line);
}

/* Adds QCOLL_FORMAT only as a shell comment. Quantizing costs accuracy, so the user must decide. */
static void add_format(recipe *made, const bench_case *c) {
    if (!c->in || !c->format.codes) return;
    AUTO_FREE char *format = format_text(c->format);
    text_list_add(&made->commands, "# Only if the model can bear it: export QCOLL_FORMAT=%s",
                  format);
}

/* Adds `note` to the list's last recipe, unless any recipe in the list already has that note. */
static void add_note(const recipe_list *list, const char *note) {
    FOR_EACH (one, list->items, list->count)
        if (text_list_has(&one->notes, note)) return;
    text_list_add(&list->items[list->count - 1].notes, "%s", note);
}

static void add_notes(const recipe_list *list, const bench_case *c) {
    if (c->launch != LAUNCH_MPI)
        add_note(list, "vLLM computes on those CPUs too. If it needs more, lengthen each rank's "
                       "list and keep QCOLL_WORKERS.");
    if (c->memory != MEMORY_LOCAL)
        add_note(list, "Memory other than local takes the communicator's memory_nodes. PyTorch and "
                       "vLLM place memory themselves.");
    if (c->huge_pages)
        add_note(list, "Huge pages take the communicator's huge_pages. PyTorch and vLLM follow the "
                       "system's setting.");
}

static char *title_of(const job *own) {
    const bench_case *c = &own->server;
    AUTO_FREE char *format = c->format.codes ? format_text(c->format) : NULL;
    char *title = text_printf("%s of %s", ops[c->op].name, c->in ? qc_type_names[c->in] : format);
    if (c->in && format && !own->also_unquantized) text_append(&title, " as %s", format);
    if (case_is_collective(c)) text_append(&title, " on %d rank%s", c->ranks, plural(c->ranks));
    return title;
}

/* Makes the recipe for a sweep of --workload, which replays calls recorded from a real program. The
 * recipe only tunes one profile for all the recorded calls. It sets no workers or CPUs, since the
 * program chooses its own. */
static recipe_list recipe_for_record(const char *path) {
    AUTO_FREE char *word = hidden_path_for_shell(path);
    recipe *made = allocate(1, sizeof *made);
    made->title = text_printf("the recorded job");
    text_list_add(&made->commands, "qcoll tune --workload %s -o job.profile", word);
    text_list_add(&made->commands, EXPORT_PROFILE, "job.profile");
    return (recipe_list){made, 1};
}

recipe_list find_recipes(const result_file *file, const answer_list *answers) {
    const char *record = result_file_context(file, "workload");
    if (record) return recipe_for_record(record);
    size_t count = 0;
    AUTO_FREE job *jobs = gather_jobs(answers, &count);
    recipe_list list = {allocate(count, sizeof(recipe)), 0};
    for (size_t i = 0; i < count; i++) {
        const bench_case *c = &jobs[i].server;
        recipe *made = &list.items[list.count++];
        /* Each job gets a file of its own, or one command would overwrite another's profile. */
        const short_text profile =
            count > 1 ? short_printf("job%zu.profile", i + 1) : short_printf("job.profile");
        made->title = title_of(&jobs[i]);
        add_tune_command(made, &jobs[i], profile.text);
        add_variables(made, &jobs[i], profile.text);
        free((void *)jobs[i].answers);
        if (!case_is_collective(c)) continue;
        if (c->launch != LAUNCH_MPI) add_cpus(made, file, c);
        add_format(made, c);
        add_notes(&list, c);
    }
    return list;
}

void recipe_list_free(recipe_list *list) {
    FOR_EACH (one, list->items, list->count) {
        free(one->title);
        text_list_free(&one->commands);
        text_list_free(&one->notes);
    }
    free(list->items);
}
