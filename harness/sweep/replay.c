/* A replay is a new command line made of the old one, so that its own result can be replayed too.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/words.h"
#include "options/entries.h"
#include "options/program.h"
#include "results/context.h"
#include "sweep/sweep.h"

static void add_flag(text_list *words, const char *key, const char *value) {
    char *word = text_printf("--%s=%s", key, value);
    text_list_add(words, word);
    free(word);
}

static bool overrides(const entry_list *flags, const char *key) {
    if (strcmp(key, "elements") != 0 && strcmp(key, "shape") != 0)
        return entry_list_has(flags, key);
    return entry_list_has(flags, "elements") || entry_list_has(flags, "shape");
}

/* The context has the seed and the profile even if no flag gave them. */
static void add_recorded_settings(text_list *words, const recorded_run *run,
                                  const entry_list *new_flags) {
    if (!entry_list_has(new_flags, "seed")) {
        char *seed = text_printf("%" PRId64, run->seed);
        add_flag(words, "seed", seed);
        free(seed);
    }
    if (entry_list_has(new_flags, "profile")) return;
    const bool missing = *run->profile && access(run->profile, F_OK) != 0;
    if (missing) say("the recorded profile '%s' is not here, so none is used", run->profile);
    add_flag(words, "profile", missing ? "" : run->profile);
}

static void merge_flags(text_list *words, const recorded_run *run, const entry_list *old_flags,
                        const entry_list *new_flags) {
    static const char *const not_carried[] = {"output", "replay", "seed", "profile", NULL};
    for (size_t i = 0; i < old_flags->count; i++) {
        const entry *flag = &old_flags->items[i];
        if (word_index(not_carried, flag->key) < 0 && !overrides(new_flags, flag->key))
            add_flag(words, flag->key, flag->value);
    }
    add_recorded_settings(words, run, new_flags);
    for (size_t i = 0; i < new_flags->count; i++) {
        const entry *flag = &new_flags->items[i];
        if (strcmp(flag->key, "replay") != 0) add_flag(words, flag->key, flag->value);
    }
}

static bool make_request(const recorded_run *run, const request *asked, replay *again,
                         problem *why) {
    entry_list old_flags = {0}, new_flags = {0};
    text_list operands = {0}; /* only a config's path, whose text is recorded */
    text_list *words = &again->words;
    bool done = read_flags(&sweep_command, (int)run->command.count, run->command.items, &old_flags,
                           &operands, why) &&
                read_flags(&sweep_command, asked->argc, asked->argv, &new_flags, &operands, why);
    if (done) {
        text_list_add(words, asked->argv[0]);
        text_list_add(words, sweep_command.name);
        merge_flags(words, run, &old_flags, &new_flags);
        const saved_config config = {run->config, "its config"};
        done = request_parse(&qcoll_program, &sweep_command, (int)words->count, words->items,
                             &config, &again->asked, why);
    }
    entry_list_free(&old_flags);
    entry_list_free(&new_flags);
    text_list_free(&operands);
    return done;
}

bool replay_load(const char *path, const request *asked, replay *again, problem *why) {
    *again = (replay){0};
    if (asked->config_path)
        return fail(why, "--replay brings its own config, so leave out '%s'", asked->config_path);
    recorded_run run;
    const bool done =
        recorded_run_read(path, &run, why) &&
        (make_request(&run, asked, again, why) || fail(why, "%s: %s", path, why->text));
    recorded_run_free(&run);
    /* Someone else's result must not choose which file is written here. */
    again->asked.output = asked->output;
    return done;
}

void replay_free(replay *again) {
    request_free(&sweep_command, &again->asked);
    text_list_free(&again->words);
}
