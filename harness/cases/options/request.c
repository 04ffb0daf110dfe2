/* Builds a request from four layers, each overriding the one before: the command's defaults, the
 * config's [global], one of its sections, and the flags. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/words.h"
#include "cases/options/options.h"
#include "cases/options/parse.h"
#include "cases/user_kernels.h"

enum { MAX_CONFIG_BYTES = 1 << 20, MAX_SECTIONS = 1000 };

typedef struct parser {
    const program *all;
    const command *cmd;
    request *asked;
    entry_list flags, config;
    text_list options_set; /* the options that the config has set so far */
    sweep_spec defaults, global, flagged;
    problem *why;
} parser;

static axis axis_of(const parser *p, const char *key) {
    const bool is_axis = p->cmd->takes & TAKES_AXES && !option_find(p->cmd, key);
    return is_axis ? axis_find(key) : AXIS_COUNT;
}

static bool set_axis(const parser *p, sweep_spec *sweep, axis which, const char *value) {
    if (!axis_list_parse(&sweep->lists[which], which, value, p->all->check_place, p->why))
        return false;
    if (sweep->lists[AXIS_ELEMENTS].count && sweep->lists[AXIS_SHAPE].count)
        return fail(p->why, "give elements or shape, not both");
    return true;
}

static bool is_param(const option *row) {
    return row && !strcmp(row->name, "param");
}

/* Parses a --param value such as "unroll=1,2,4" or "unroll=1,2,lead=0,64". */
static bool set_params(const parser *p, sweep_spec *sweep, const char *text) {
    AUTO_FREE char *copy = text_printf("%s", text);
    for (char *letter = copy; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    if (copy[strcspn(copy, "=,")] != '=')
        return fail(p->why, "expected NAME=LIST, such as unroll=1,2,4, and not '%.60s'", text);
    axis which = AXIS_COUNT;
    for (char *rest = copy; rest;) {
        char *value = strsep(&rest, ",");
        if (strchr(value, '=') && !param_add(trim(strsep(&value, "=")), &which, p->why))
            return false;
        if (*trim(value) && !set_axis(p, sweep, which, value)) return false;
        if (!sweep->lists[which].count) return fail(p->why, "%s has no values", param_name(which));
    }
    return true;
}

static bool apply_flags(parser *p) {
    FOR_EACH (flag, p->flags.items, p->flags.count) {
        const option *row = option_find(p->cmd, flag->key);
        const bool done = is_param(row) ? set_params(p, &p->flagged, flag->value)
                          : row         ? option_set(p->cmd, row, flag->value, p->asked, p->why)
                                : set_axis(p, &p->flagged, axis_find(flag->key), flag->value);
        if (!done) return fail(p->why, "%s: %s", flag->place, p->why->text);
    }
    return true;
}

static bool is_for_another_command(const parser *p, const char *key) {
    for (const command *const *other = p->all->commands; *other; other++)
        if ((*other)->takes & TAKES_CONFIG && key_find(*other, key)) return true;
    return false;
}

static bool starts_sweep(const entry *e) {
    return !e->key && !same_word(e->value, "global");
}

static size_t count_sweeps(const entry_list *entries) {
    size_t count = 0;
    for (size_t i = 0; i < entries->count; i++)
        count += starts_sweep(&entries->items[i]);
    return count;
}

static bool set_config_option(parser *p, const option *row, const entry *e) {
    if (row->kind != OPTION_TEXTS) {
        if (text_list_has(&p->options_set, row->name)) return fail(p->why, "set twice");
        text_list_add(&p->options_set, "%s", row->name);
    }
    if (entry_list_has(&p->flags, row->name)) return true;
    if (row->kind != OPTION_TEXTS) return option_set(p->cmd, row, e->value, p->asked, p->why);
    AUTO_FREE char *copy = text_printf("%s", e->value);
    for (char *rest = copy; rest;)
        if (!option_set(p->cmd, row, trim(strsep(&rest, ",")), p->asked, p->why)) return false;
    return true;
}

static bool check_config_version(const char *text, problem *why) {
    int64_t version;
    if (!parse_count(text, &version) || version < 1)
        return fail(why, "'%.60s' is not a format version", text);
    return version <= CONFIG_VERSION || fail(why, "version %.20s is from a newer qcoll", text);
}

static bool apply_config_entry(parser *p, const entry *e, sweep_spec *section, bool takes_options) {
    const axis which = axis_of(p, e->key);
    const option *row = option_find(p->cmd, e->key);
    /* If the --impl flag overrides the config's `impl`, do not register the config's kernel files.
     * A kernel is named after its file, so their names could clash with the files given to
     * --impl. */
    if (which == AXIS_IMPL && is_kernel_path(e->value) && p->flagged.lists[which].count)
        return true;
    bool done = true;
    if (which < AXIS_COUNT) {
        done = section->lists[which].count ? fail(p->why, "set twice in one section")
                                           : set_axis(p, section, which, e->value);
    } else if (is_param(row)) {
        done = set_params(p, section, e->value);
    } else if (row) {
        done = takes_options ? set_config_option(p, row, e)
                             : fail(p->why, "it holds for the whole run, so put it in [global]");
    } else if (same_word(e->key, CONFIG_VERSION_KEY)) {
        done = check_config_version(e->value, p->why);
    } else if (!is_for_another_command(p, e->key)) {
        unknown_key(p->why, p->cmd, "", e->key);
        return fail(p->why, "%s: %s", e->place, p->why->text);
    }
    return done || fail(p->why, "%s: %s: %s", e->place, e->key, p->why->text);
}

static sweep_spec *add_sweep(request *asked, const char *title) {
    sweep_spec *sweep = allocate(1, sizeof *sweep);
    sweep->title = text_printf("%s", title);
    return APPEND(asked->sweeps, asked->sweep_count) = sweep;
}

static bool apply_config(parser *p, const entry_list *entries, sweep_spec *global) {
    const bool one_sweep = count_sweeps(entries) == 1;
    sweep_spec *section = global;
    FOR_EACH (e, entries->items, entries->count) {
        if (starts_sweep(e) && p->asked->sweep_count == MAX_SECTIONS)
            return fail(p->why, "%s: more than the limit of %d sections", e->place, MAX_SECTIONS);
        if (!e->key)
            section = starts_sweep(e) ? add_sweep(p->asked, e->value) : global;
        else if (!apply_config_entry(p, e, section, section == global || one_sweep))
            return false;
    }
    return true;
}

static bool apply_defaults(parser *p) {
    if (!p->cmd->axis_defaults) return true;
    entry_list entries = {0};
    const bool done = read_config(p->cmd->axis_defaults, "the defaults", &entries, p->why) &&
                      apply_config(p, &entries, &p->defaults);
    entry_list_free(&entries);
    for (axis which = 0; which < AXIS_COUNT; which++)
        p->defaults.lists[which].is_default = true;
    return done;
}

static bool flags_name_work(const parser *p) {
    for (size_t i = 0; i < p->flags.count; i++)
        if (axis_of(p, p->flags.items[i].key) < AXIS_COUNT) return true;
    return entry_list_has(&p->flags, "data") || entry_list_has(&p->flags, "param") ||
           entry_list_has(&p->flags, "workload");
}

static bool keep_config(parser *p, const char *text, const char *source) {
    p->asked->config_text = text_list_add(&p->asked->owned, "%s", text);
    return read_config(text, source, &p->config, p->why);
}

/* The docs use paths such as configs/numa.ini, which exist only in a checkout. If the current
 * folder has no configs/, this returns the path of the installed copy. Otherwise it returns
 * NULL. */
static char *installed_config(const char *path) {
    if (strncmp(path, "configs/", strlen("configs/")) != 0 || access("configs", F_OK) == 0)
        return NULL;
    AUTO_FREE char *relative = text_printf("../share/qcoll/%s", path);
    return beside_program(relative);
}

static bool read_config_file(parser *p, const char *path) {
    AUTO_FREE char *installed = installed_config(path);
    if (installed) path = installed;
    AUTO_FREE char *text = read_text_file(path, MAX_CONFIG_BYTES, NULL, p->why);
    return text && keep_config(p, text, path) &&
           (p->config.count || fail(p->why, "%s: it sets nothing", path));
}

static bool load_config(parser *p, const saved_config *saved) {
    request *asked = p->asked;
    const bool takes_config = p->cmd->takes & TAKES_CONFIG;
    const bool takes_operands = p->cmd->operands && *p->cmd->operands;
    if ((takes_config || !takes_operands) && asked->operands.count > takes_config)
        return fail(p->why, "unexpected '%s'; the values of a list take commas, not spaces",
                    asked->operands.items[takes_config]);
    if (takes_config && asked->operands.count) asked->config_path = asked->operands.items[0];

    if (saved) return keep_config(p, saved->text, saved->source);
    if (asked->config_path) return read_config_file(p, asked->config_path);
    if (!p->cmd->default_config || flags_name_work(p)) return true;
    return keep_config(p, p->cmd->default_config, "the built-in config");
}

static void merge_layers(const parser *p) {
    request *asked = p->asked;
    if (!asked->sweep_count && p->cmd->takes & TAKES_AXES) add_sweep(asked, "");
    for (size_t i = 0; i < asked->sweep_count; i++) {
        sweep_spec *section = asked->sweeps[i];
        const sweep_spec *layers[] = {&p->defaults, &p->global, section, &p->flagged};
        sweep_spec merged = {.title = text_printf("%s", section->title)};
        for (size_t layer = 0; layer < COUNT_OF(layers); layer++)
            sweep_override(&merged, layers[layer]);
        sweep_clear(section);
        *section = merged;
    }
}

bool request_parse(const program *all, const command *cmd, int argc, char **argv,
                   const saved_config *saved, request *asked, problem *why) {
    *asked = request_defaults;
    asked->argc = argc;
    asked->argv = argv;
    parser p = {.all = all, .cmd = cmd, .asked = asked, .why = why};
    const bool done = read_flags(cmd, argc, argv, &p.flags, &asked->operands, why) &&
                      apply_flags(&p) && apply_defaults(&p) && load_config(&p, saved) &&
                      apply_config(&p, &p.config, &p.global);
    if (done) merge_layers(&p);
    entry_list_free(&p.flags);
    entry_list_free(&p.config);
    text_list_free(&p.options_set);
    sweep_clear(&p.defaults);
    sweep_clear(&p.global);
    sweep_clear(&p.flagged);
    return done;
}

void request_free(const command *cmd, request *asked) {
    for (size_t i = 0; option_at(cmd, i); i++) {
        const option *row = option_at(cmd, i);
        if (row->kind == OPTION_TEXTS) text_list_free(option_field(cmd, row, asked));
    }
    for (size_t i = 0; i < asked->sweep_count; i++) {
        sweep_clear(asked->sweeps[i]);
        free(asked->sweeps[i]);
    }
    free(asked->sweeps);
    text_list_free(&asked->operands);
    text_list_free(&asked->owned);
    *asked = (request){0};
}

const char *profile_in_use(const request *asked) {
    const char *path = asked->profile ? asked->profile : getenv("QCOLL_PROFILE");
    return path ? path : "";
}

bool request_has_axis(const request *asked, axis which) {
    for (size_t i = 0; i < asked->sweep_count; i++) {
        const axis_list *list = &asked->sweeps[i]->lists[which];
        if (list->count && !list->is_default) return true;
    }
    return false;
}

bool request_has_impl(const request *asked, case_impl impl) {
    for (size_t i = 0; i < asked->sweep_count; i++) {
        const axis_list *list = &asked->sweeps[i]->lists[AXIS_IMPL];
        for (size_t j = 0; j < list->count; j++)
            if (list->items[j].first == impl) return true;
    }
    return false;
}

const char *request_user_kernel(const request *asked) {
    for (case_impl impl = 0; impl < IMPL_COUNT; impl++)
        if (impls[impl].path && request_has_impl(asked, impl)) return impls[impl].path;
    return NULL;
}

bool request_set_axis(request *asked, axis which, const char *list, problem *why) {
    sweep_spec upper = {0};
    const bool done = axis_list_parse(&upper.lists[which], which, list, NULL, why);
    for (size_t i = 0; done && i < asked->sweep_count; i++)
        sweep_override(asked->sweeps[i], &upper);
    sweep_clear(&upper);
    return done;
}
