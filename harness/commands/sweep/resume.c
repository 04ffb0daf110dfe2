/* Puts the repetitions of an unfinished result into a new sweep. */
#include <string.h>

#include "base/json.h"
#include "base/quoting.h"
#include "commands/sweep/sweep.h"

typedef struct resumption {
    sweep *s;
    json_object *by_name; /* from a row's name to its position in the sweep */
} resumption;

/* Adds one saved repetition to the sweep. Skips the entry of a failed case, so that the case is
 * timed again. Also skips entries marked "last_round", which time a combination of the best
 * settings. More repetitions may change which settings are best. */
static bool take_entry(void *context, json_object *root, json_object *entry, problem *why) {
    (void)root;
    const resumption *old = context;
    const char *name = text_member(entry, "name");
    if (member(entry, "last_round") || member(entry, "error_occurred")) return true;
    if (!name || !(number_member(entry, "real_time") > 0))
        return fail(why, "an entry of \"benchmarks\" lacks its name or its real_time");
    json_object *position = member(old->by_name, name);
    if (position) timed_case_add_entry(&old->s->rows[json_object_get_int64(position)], entry);
    AUTO_FREE char *shown = position ? NULL : quoted_for_terminal(name);
    return position || fail(why, "this sweep would lose its row %.500s", shown);
}

/* Fails unless the machine, build, profile and seed are unchanged. Otherwise repetitions that
 * measure different things would be averaged together. */
static bool has_same_conditions(json_object *old, json_object *new, problem *why) {
    static const char *const keys[] = {"host_name", "cpu",     "topology", "allowed_cpus",
                                       "build",     "profile", "seed"};
    FOR_EACH (key, keys, COUNT_OF(keys)) {
        if (json_object_equal(member(old, *key), member(new, *key))) continue;
        AUTO_FREE char *then = quoted_for_terminal(json_object_to_json_string(member(old, *key)));
        return fail(why, "its %s was %.300s, and is now %.300s; --replay starts over", *key, then,
                    json_object_to_json_string(member(new, *key)));
    }
    return true;
}

bool sweep_resume(sweep *s, const char *path, problem *why) {
    resumption old = {s, json_object_new_object()};
    for (size_t i = 0; i < s->count; i++)
        put_count(old.by_name, s->rows[i].name, i);
    json_object *root = read_json_file(path, "benchmarks", take_entry, &old, why);
    json_object *before = member(root, "context"), *now = member(s->outline, "context");
    const bool done =
        root && (has_same_conditions(before, now, why) || fail(why, "%s: %s", path, why->text));
    if (json_object_get_boolean(member(before, "busy_host"))) {
        put_flag(now, "busy_host", true);
        put_number(now, "busy_cpus", number_member(before, "busy_cpus"));
    }
    /* When resuming into the same file, set `saved_path`, so that the saves made during the sweep
     * overwrite that file instead of starting a new one. */
    if (done && !strcmp(path, s->path)) s->saved_path = text_printf("%s", path);
    json_object_put(old.by_name);
    json_object_put(root);
    return done;
}
