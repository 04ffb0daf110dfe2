/* Writes the part of the report's JSON that compares many results of one sweep. A rack is the
 * results from several hosts. A history is the results from one host over time. */
#include "commands/report/feed.h"

#include "base/json.h"
#include "base/quoting.h"
#include "base/units.h"
#include "results/history.h"
#include "results/rack.h"

enum { MOST_ROWS_PER_HOST = 3, MOST_HISTORIES = 8 };

static void describe_source(json_object *object, const run_summary *run) {
    AUTO_FREE char *path = valid_utf8(run->path);
    put_text(object, "path", path);
    put_text(object, "host", run->host);
    put_text(object, "cpu", run->cpu);
    put_text(object, "date", run->date);
    put_text(object, "commit", run->commit);
    put_count(object, "faulty_rows", run->faulty_rows);
    put_texts(object, "findings", &run->findings);
}

/* ---- A rack ---- */

static void describe_slowest_rows(json_object *object, const lag *lags, const text_list *names) {
    json_object *slowest = put_object(object, "slowest_rows");
    for (int place = 0; place < MOST_ROWS_PER_HOST; place++) {
        const lag *worst = NULL;
        FOR_EACH (one, lags, names->count)
            if (one->is_slower && !member(slowest, names->items[one - lags]) &&
                (!worst || one->log_ratio > worst->log_ratio))
                worst = one;
        if (worst) put_number(slowest, names->items[worst - lags], exp(worst->log_ratio));
    }
}

/* Describes one host of a rack. Returns its distance from the median host: the sum over the ops of
 * |log(time ratio)|. */
static double describe_host(json_object *object, const rack *judged, size_t host,
                            const text_list *names) {
    const lag *by_row = judged->by_row + host * names->count;
    AUTO_FREE size_t *slower = allocate(judged->ops.count, sizeof *slower);
    AUTO_FREE size_t *timed = allocate(judged->ops.count, sizeof *timed);
    for (size_t row = 0; row < names->count; row++) {
        slower[judged->op_of[row]] += by_row[row].is_slower;
        timed[judged->op_of[row]] += !isnan(by_row[row].log_ratio);
    }
    describe_slowest_rows(object, by_row, names);
    json_object *by_op = put_object(object, "ops");
    double distance = 0;
    for (size_t op = 0; op < judged->ops.count; op++) {
        const lag *own = &judged->by_op[host * judged->ops.count + op];
        if (isnan(own->log_ratio)) continue;
        json_object *fields = put_object(by_op, judged->ops.items[op]);
        put_number(fields, "ratio", exp(own->log_ratio));
        put_flag(fields, "is_slower", own->is_slower);
        put_count(fields, "slower_rows", slower[op]);
        put_count(fields, "rows", timed[op]);
        distance += fabs(own->log_ratio);
    }
    return distance;
}

/* Adds a rack to `list`, and returns the run of the host that is nearest the median. */
static const run_summary *add_rack(json_object *list, run_list hosts, const text_list *names) {
    rack judged = rack_judge(hosts, names);
    json_object *described = json_object_new_array();
    json_object_array_add(list, described);
    const run_summary *typical = hosts.runs[0];
    double least = INFINITY;
    for (size_t host = 0; host < hosts.count; host++) {
        json_object *object = append_object(described);
        describe_source(put_object(object, "source"), hosts.runs[host]);
        const double distance = describe_host(object, &judged, host, names);
        if (distance < least && !hosts.runs[host]->faulty_rows)
            least = distance, typical = hosts.runs[host];
    }
    rack_free(&judged);
    return typical;
}

/* ---- A history ---- */

/* Writes the times of one row over a history, and its steps, which are lasting changes in its time.
 * The times are one string of rounded 1000 * log(seconds) values, which is far smaller than a JSON
 * array. */
static void describe_track(json_object *object, run_list history, size_t row, size_t rows) {
    AUTO_FREE char *times = NULL;
    size_t bytes, count;
    FILE *text = open_text(&times, &bytes);
    FOR_EACH (run, history.runs, history.count)
        fprintf(text, "%.0f ", 1000 * run_time(*run, row).value);
    fclose(text);
    put_text(object, "log_times", times);
    AUTO_FREE step *steps = history_steps(history, row, rows, &count);
    json_object *by_run = put_object(object, "steps");
    FOR_EACH (one, steps, count)
        put_number(by_run, short_printf("%zu", one->run).text, exp(one->log_ratio));
}

static bool has_row(run_list history, size_t row) {
    FOR_EACH (run, history.runs, history.count)
        if (!isnan(run_time(*run, row).value)) return true;
    return false;
}

static void add_history(json_object *root, run_list history, const text_list *names) {
    json_object *list = member(root, "histories");
    if (length_of(list) == MOST_HISTORIES) {
        json_object_int_inc(member(root, "more_histories"), 1);
        return;
    }
    json_object *object = append_object(list), *tracks = put_object(object, "tracks");
    FOR_EACH (run, history.runs, history.count)
        describe_source(append_object(list_under(object, "sources")), *run);
    for (size_t row = 0; row < names->count; row++)
        if (has_row(history, row))
            describe_track(put_object(tracks, names->items[row]), history, row, names->count);
}

/* ---- Telling racks from histories ---- */

/* Splits a list of runs into one list for each host. The caller frees each list's `runs`, and the
 * array. */
static run_list *split_by_host(run_list group, size_t *count) {
    json_object *positions = json_object_new_object();
    run_list *hosts = NULL;
    *count = 0;
    FOR_EACH (run, group.runs, group.count) {
        const size_t at = position_of(positions, (*run)->host);
        while (at >= *count)
            APPEND(hosts, *count) = (run_list){0};
        run_list *own = &hosts[at];
        APPEND(own->runs, own->count) = *run;
    }
    json_object_put(positions);
    return hosts;
}

/* Returns true if most runs are of different commits. Such runs count as one history even if their
 * host names differ, since a CI container gets a new name for every job. */
static bool follows_commits(run_list group) {
    size_t changes = 0;
    json_object *seen = json_object_new_object();
    FOR_EACH (run, group.runs, group.count) {
        changes += !member(seen, (*run)->commit);
        put_flag(seen, (*run)->commit, true);
    }
    json_object_put(seen);
    return changes >= LEAST_RUNS && 2 * changes > group.count;
}

static void add_group(json_object *root, run_list group, const collection *all, bool *is_shown) {
    size_t host_count = 0;
    AUTO_FREE run_list *hosts = split_by_host(group, &host_count);
    const bool is_one_history = follows_commits(group);
    run_list latest = {0};
    FOR_EACH (own, hosts, is_one_history ? 0 : host_count) {
        APPEND(latest.runs, latest.count) = own->runs[own->count - 1];
        if (own->count >= LEAST_RUNS) add_history(root, *own, &all->names);
        FOR_EACH (run, own->runs, host_count < LEAST_RUNS ? own->count : 0)
            is_shown[*run - all->runs] =
                own->count < LEAST_RUNS || run == own->runs + own->count - 1;
    }
    if (is_one_history) {
        add_history(root, group, &all->names);
        is_shown[group.runs[group.count - 1] - all->runs] = true;
    } else if (latest.count >= LEAST_RUNS) {
        is_shown[add_rack(member(root, "racks"), latest, &all->names) - all->runs] = true;
    }
    free((void *)latest.runs);
    FOR_EACH (own, hosts, host_count)
        free((void *)own->runs);
}

bool describe_series(json_object *root, const text_list *paths, text_list *shown, problem *why) {
    list_under(root, "racks");
    list_under(root, "histories");
    put_count(root, "more_histories", 0);
    collection all = {0};
    const bool done = paths->count < LEAST_RUNS || collection_read(paths, &all, why);
    AUTO_FREE bool *is_shown = allocate(paths->count, sizeof *is_shown);
    size_t count = 0;
    AUTO_FREE run_list *groups = done && all.count ? collection_group(&all, &count) : NULL;
    FOR_EACH (group, groups, count) {
        add_group(root, *group, &all, is_shown);
        free((void *)group->runs);
    }
    for (size_t i = 0; done && i < paths->count; i++)
        if (is_shown[i] || !all.count) text_list_add(shown, "%s", paths->items[i]);
    collection_free(&all);
    return done;
}
