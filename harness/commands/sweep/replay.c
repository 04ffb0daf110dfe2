/* `--replay` and `--resume` run a saved result's sweep again. They merge the command line recorded
 * in the result with the current flags. The new result records the merged line, so it too can be
 * replayed. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/json.h"
#include "base/quoting.h"
#include "base/words.h"
#include "cases/options/options.h"
#include "cases/options/parse.h"
#include "commands/sweep/sweep.h"
#include "results/home_folders.h"

enum { MAX_COMMAND_WORDS = 10000 };

/* What a result file records of its sweep, so that the sweep can be run again. */
typedef struct recorded_run {
    text_list command;
    char *config, *profile;
    int64_t seed;
} recorded_run;

static json_object *integer_member(json_object *object, const char *key) {
    json_object *value = member(object, key);
    return json_object_is_type(value, json_type_int) ? value : NULL;
}

static bool read_command(json_object *words, text_list *list) {
    const size_t count = length_of(words);
    if (count < 2 || count > MAX_COMMAND_WORDS) return false;
    for (size_t i = 0; i < count; i++) {
        json_object *word = item_at(words, i);
        if (!json_object_is_type(word, json_type_string)) return false;
        AUTO_FREE char *restored = restore_home_folder(json_object_get_string(word));
        text_list_add(list, "%s", restored);
    }
    return !strcmp(list->items[1], "sweep");
}

static bool read_context(json_object *context, recorded_run *run, problem *why) {
    json_object *version = integer_member(context, "qcoll_format_version");
    if (!version)
        return fail(why, "not a result of qcoll sweep: it has no integer qcoll_format_version");
    if (json_object_get_int(version) != QCOLL_FORMAT_VERSION)
        return fail(why, "its format version is %d, and this qcoll reads %d",
                    json_object_get_int(version), QCOLL_FORMAT_VERSION);
    if (!read_command(member(context, "command"), &run->command))
        return fail(why, "context.command is not a qcoll sweep of at most %d words",
                    MAX_COMMAND_WORDS);

    const char *config = text_member(context, "config"), *profile = text_member(context, "profile");
    json_object *seed = integer_member(context, "seed");
    if (!config || !profile || !seed)
        return fail(why,
                    "its context needs config and profile as text, and seed as a whole number");
    run->config = restore_home_folder(config);
    run->profile = restore_home_folder(profile);
    run->seed = json_object_get_int64(seed);
    return true;
}

/* Returns whether one of the current command line's `flags` replaces the recorded flag `old`. A new
 * `--param a=1` replaces only a recorded --param that also sets `a`. */
static bool overrides(const entry_list *flags, const entry *old) {
    if (!strcmp(old->key, "elements") || !strcmp(old->key, "shape"))
        return entry_list_has(flags, "elements") || entry_list_has(flags, "shape");
    const size_t name_bytes = strcmp(old->key, "param") ? 0 : strcspn(old->value, "=") + 1;
    FOR_EACH (flag, flags->items, flags->count)
        if (!strcmp(flag->key, old->key) && !strncasecmp(flag->value, old->value, name_bytes))
            return true;
    return false;
}

/* Adds flags for the recorded seed and profile, unless the current command line sets them. */
static void add_recorded_settings(text_list *words, const recorded_run *run,
                                  const entry_list *new_flags) {
    if (!entry_list_has(new_flags, "seed")) text_list_add(words, "--seed=%" PRId64, run->seed);
    if (entry_list_has(new_flags, "profile")) return;
    const bool missing = *run->profile && access(run->profile, F_OK) != 0;
    if (missing) say("the recorded profile '%s' is not here, so none is used", run->profile);
    text_list_add(words, "--profile=%s", missing ? "" : run->profile);
}

static void merge_flags(text_list *words, const recorded_run *run, const entry_list *old_flags,
                        const entry_list *new_flags) {
    static const char *const not_carried[] = {"output", "replay",  "resume",
                                              "seed",   "profile", NULL};
    FOR_EACH (flag, old_flags->items, old_flags->count)
        if (word_index(not_carried, flag->key) < 0 && !overrides(new_flags, flag))
            text_list_add(words, "--%s=%s", flag->key, flag->value);
    add_recorded_settings(words, run, new_flags);
    FOR_EACH (flag, new_flags->items, new_flags->count)
        if (word_index(WORD_LIST("replay", "resume"), flag->key) < 0)
            text_list_add(words, "--%s=%s", flag->key, flag->value);
}

/* Fails if the replay would load a kernel that only the result file names, since the file may be
 * untrusted. An --impl on the current command line replaces every recorded --impl, so with that
 * flag all paths are the user's own. */
static bool loads_only_what_is_given(const request *again, const entry_list *new_flags,
                                     problem *why) {
    const char *path = request_user_kernel(again);
    if (!path || entry_list_has(new_flags, "impl")) return true;
    AUTO_FREE char *shown = quoted_for_terminal(path);
    return fail(why,
                "it timed the kernel '%.300s', and a replay loads no code by itself; say with "
                "--impl what to run, with that path if you trust it",
                shown);
}

static bool make_request(const recorded_run *run, const request *asked, text_list *words,
                         request *again, problem *why) {
    entry_list old_flags = {0}, new_flags = {0};
    text_list operands = {0}; /* not needed, as the config's text is recorded */
    bool done = read_flags(&sweep_command, (int)run->command.count, run->command.items, &old_flags,
                           &operands, why) &&
                read_flags(&sweep_command, asked->argc, asked->argv, &new_flags, &operands, why);
    if (done) {
        text_list_add(words, "%s", asked->argv[0]);
        text_list_add(words, "%s", sweep_command.name);
        merge_flags(words, run, &old_flags, &new_flags);
        const saved_config config = {run->config, "its config"};
        done = request_parse(&qcoll_program, &sweep_command, (int)words->count, words->items,
                             &config, again, why) &&
               loads_only_what_is_given(again, &new_flags, why);
    }
    entry_list_free(&old_flags);
    entry_list_free(&new_flags);
    text_list_free(&operands);
    return done;
}

/* Reads a result file into a request to repeat its sweep. `again` points into `words`. */
static bool load(const char *path, const request *asked, text_list *words, request *again,
                 problem *why) {
    if (asked->config_path)
        return fail(why, "%s brings its own config, so leave out '%s'", path, asked->config_path);
    json_object *result = read_json_file(path, "benchmarks", NULL, NULL, why);
    if (!result) return false;
    recorded_run run = {0};
    const bool done = read_context(member(result, "context"), &run, why) &&
                      make_request(&run, asked, words, again, why);
    text_list_free(&run.command);
    free(run.config);
    free(run.profile);
    json_object_put(result);
    return done || fail(why, "%s: %s", path, why->text);
}

int sweep_replay(const char *path, const request *asked, bool resumes) {
    text_list words = {0};
    request again = {0};
    problem why;
    const bool loaded = load(path, asked, &words, &again, &why);
    /* Ignore any output path in the recorded config, since the result file may be untrusted. */
    again.output = asked->output || !resumes ? asked->output : path;
    const int status = loaded ? sweep_run(&again, resumes ? path : NULL) : refuse(&why);
    request_free(&sweep_command, &again);
    text_list_free(&words);
    return status;
}
