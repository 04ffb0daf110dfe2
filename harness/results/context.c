#include "results/context.h"

#include <limits.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <wchar.h>

#include "base/json.h"
#include "options/entries.h"
#include "results/json_fields.h"

enum { MAX_COMMAND_WORDS = 10000 };

/* JSON must be UTF-8, and a path or a comment in a config need not be. */
static json_object *new_text(const char *text) {
    char *copy = text_printf("%s", text);
    const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    const locale_t before = uselocale(utf8);
    for (char *at = copy; *at;) {
        wchar_t letter = 0;
        const size_t length = mbrtowc(&letter, at, strnlen(at, MB_LEN_MAX), &(mbstate_t){0});
        if (length <= 4 && letter <= 0x10FFFF)
            at += length;
        else
            *at++ = '?';
    }
    uselocale(before);
    if (utf8) freelocale(utf8);
    json_object *string = json_object_new_string(copy);
    free(copy);
    return string;
}

static json_object *new_date(void) {
    char date[40];
    const time_t now = time(NULL);
    const size_t length =
        strftime(date, sizeof date - 1, "%Y-%m-%dT%H:%M:%S%z", localtime_r(&now, &(struct tm){0}));
    /* RFC 3339 has a colon in the offset. */
    memmove(date + length - 1, date + length - 2, 3);
    date[length - 2] = ':';
    return new_text(date);
}

json_object *context_create(const request *asked, const build_info *build) {
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, HOST_NAME_MAX);
    char *summary = text_printf("%s, %s, %s", build->commit, build->compiler, build->type);
    json_object *words = json_object_new_array();
    for (int i = 0; i < asked->argc; i++)
        json_object_array_add(words, new_text(asked->argv[i]));

    json_object *context = json_object_new_object();
    put_count(context, "qcoll_format_version", QCOLL_FORMAT_VERSION);
    put_value(context, "date", new_date());
    put_value(context, "host_name", new_text(host));
    put_value(context, "executable", new_text(asked->argv[0]));
    put_text(context, "library_build_type", strcmp(build->type, "Debug") ? "release" : "debug");
    put_text(context, "qcoll_version", build->version);
    put_value(context, "build", new_text(summary));
    put_value(context, "command", words);
    put_value(context, "config", new_text(asked->config_text ? asked->config_text : ""));
    put_value(context, "profile", new_text(profile_in_use(asked)));
    put_value(context, "seed", json_object_new_int64(asked->seed));
    free(summary);
    return context;
}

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
        text_list_add(list, json_object_get_string(word));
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
        return fail(why, "its context needs config and profile as text, and seed as a number");
    run->config = text_printf("%s", json_object_get_string(config));
    run->profile = text_printf("%s", json_object_get_string(profile));
    run->seed = json_object_get_int64(seed);
    return true;
}

bool recorded_run_read(const char *path, recorded_run *run, problem *why) {
    *run = (recorded_run){0};
    json_object *result = read_json_file(path, "benchmarks", NULL, NULL, why);
    if (!result) return false;
    const bool done = read_context(member(result, "context", json_type_object), run, why);
    json_object_put(result);
    return done || fail(why, "%s: %s", path, why->text);
}

void recorded_run_free(recorded_run *run) {
    text_list_free(&run->command);
    free(run->config);
    free(run->profile);
    *run = (recorded_run){0};
}
