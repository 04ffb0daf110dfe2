/* A replay is a new command line made of the old one, so that its own result can be replayed too.
 */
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

/* What a result's context keeps for running its sweep again. */
typedef struct recorded_run {
    text_list command;
    char *config, *profile;
    int64_t seed;
} recorded_run;

static json_object *member(json_object *object, const char *key, json_type type) {
    json_object *value = json_object_object_get(object, key);
    return json_object_is_type(value, type) ? value : NULL;
}

static bool read_command(json_object *words, text_list *list) {
    const size_t count = words ? json_object_array_length(words) : 0;
    if (count < 2 || count > MAX_COMMAND_WORDS) return false;
    for (size_t i = 0; i < count; i++) {
        json_object *word = json_object_array_get_idx(words, i);
        if (!json_object_is_type(word, json_type_string)) return false;
        AUTO_FREE char *restored = restore_home_folder(json_object_get_string(word));
        text_list_add(list, "%s", restored);
    }
    return !strcmp(list->items[1], "sweep");
}

static bool read_context(json_object *context, recorded_run *run, problem *why) {
    json_object *version = member(context, "qcoll_format_version", json_type_int);
    if (!version)
        return fail(why, "not a result of qcoll sweep: it has no integer qcoll_format_version");
    if (json_object_get_int(version) != QCOLL_FORMAT_VERSION)
        return fail(why, "its format version is %d, and this qcoll reads %d",
                    json_object_get_int(version), QCOLL_FORMAT_VERSION);
    if (!read_command(member(context, "command", json_type_array), &run->command))
        return fail(why, "context.command is not a qcoll sweep of at most %d words",
                    MAX_COMMAND_WORDS);

    json_object *config = member(context, "config", json_type_string);
    json_object *profile = member(context, "profile", json_type_string);
    json_object *seed = member(context, "seed", json_type_int);
    if (!config || !profile || !seed)
        return fail(why,
                    "its context needs config and profile as text, and seed as a whole number");
    run->config = restore_home_folder(json_object_get_string(config));
    run->profile = restore_home_folder(json_object_get_string(profile));
    run->seed = json_object_get_int64(seed);
    return true;
}

static bool sets_param(const entry *flag, const char *setting) {
    const size_t length = strcspn(setting, "=") + 1;
    return !strcmp(flag->key, "param") && !strncasecmp(flag->value, setting, length);
}

static bool overrides(const entry_list *flags, const entry *old) {
    const char *key = old->key;
    if (!strcmp(key, "param")) {
        for (size_t i = 0; i < flags->count; i++)
            if (sets_param(&flags->items[i], old->value)) return true;
        return false;
    }
    if (strcmp(key, "elements") != 0 && strcmp(key, "shape") != 0)
        return entry_list_has(flags, key);
    return entry_list_has(flags, "elements") || entry_list_has(flags, "shape");
}

/* The context has the seed and the profile even if no flag gave them. */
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
    static const char *const not_carried[] = {"output", "replay", "seed", "profile", NULL};
    for (size_t i = 0; i < old_flags->count; i++) {
        const entry *flag = &old_flags->items[i];
        if (word_index(not_carried, flag->key) < 0 && !overrides(new_flags, flag))
            text_list_add(words, "--%s=%s", flag->key, flag->value);
    }
    add_recorded_settings(words, run, new_flags);
    for (size_t i = 0; i < new_flags->count; i++) {
        const entry *flag = &new_flags->items[i];
        if (strcmp(flag->key, "replay") != 0)
            text_list_add(words, "--%s=%s", flag->key, flag->value);
    }
}

/* An --impl on today's command line replaces every recorded one, so then the paths are the user's.
 */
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
    text_list operands = {0}; /* only a config's path, whose text is recorded */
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

/* `again` points into `words`. */
static bool load(const char *path, const request *asked, text_list *words, request *again,
                 problem *why) {
    if (asked->config_path)
        return fail(why, "--replay brings its own config, so leave out '%s'", asked->config_path);
    json_object *result = read_json_file(path, "benchmarks", NULL, NULL, why);
    if (!result) return false;
    recorded_run run = {0};
    const bool done = read_context(member(result, "context", json_type_object), &run, why) &&
                      make_request(&run, asked, words, again, why);
    text_list_free(&run.command);
    free(run.config);
    free(run.profile);
    json_object_put(result);
    /* Someone else's result must not choose which file is written here. */
    again->output = asked->output;
    return done || fail(why, "%s: %s", path, why->text);
}

int sweep_replay(const char *path, const request *asked, runner_settings settings) {
    text_list words = {0};
    request again = {0};
    problem why;
    const int status =
        load(path, asked, &words, &again, &why) ? sweep_run(&again, settings) : refuse(&why);
    request_free(&sweep_command, &again);
    text_list_free(&words);
    return status;
}
