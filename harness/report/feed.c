#include "report/feed.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "results/result_reader.h"

enum { MAX_FILES = 16 };

static json_object *seconds_of(const result_row *row) {
    json_object *seconds = json_object_new_array();
    for (size_t i = 0; i < row->count; i++)
        json_object_array_add(seconds, json_object_new_double(exp(row->log_seconds[i])));
    const double aggregate = row->median_seconds > 0 ? row->median_seconds : row->mean_seconds;
    if (!row->count && aggregate > 1e-30)
        json_object_array_add(seconds, json_object_new_double(aggregate));
    return seconds;
}

static json_object *describe_row(const result_row *row) {
    json_object *object = json_object_new_object(), *counters = json_object_new_object();
    json_object_object_add(object, "name", json_object_new_string(row->name));
    json_object_object_add(object, "seconds", seconds_of(row));
    json_object_object_add(object, "failed", json_object_new_boolean(row->error != NULL));
    json_object_object_add(object, "unbound", json_object_new_boolean(row->unbound));
    json_object_object_add(object, "wrong",
                           row->verified ? json_object_new_int64((int64_t)row->wrong) : NULL);
    for (size_t i = 0; i < COUNTER_COUNT; i++) {
        const counter_values *counter = &row->counters[i];
        if (!counter->count) continue;
        json_object_object_add(counters, counter_names[i],
                               json_object_new_double(median_of(counter->values, counter->count)));
    }
    json_object_object_add(object, "counters", counters);
    return object;
}

static void write_file(FILE *feed, const result_file *file) {
    json_object *object = json_object_new_object(), *rows = json_object_new_array();
    json_object_object_add(object, "path", json_object_new_string(file->path));
    json_object_object_add(object, "context", json_object_get(file->context));
    for (size_t i = 0; i < file->count; i++)
        json_object_array_add(rows, describe_row(&file->rows[i]));
    json_object_object_add(object, "rows", rows);
    fprintf(feed, "%s\n", json_object_to_json_string_ext(object, JSON_C_TO_STRING_PLAIN));
    json_object_put(object);
}

bool report_feed_write(FILE *feed, const text_list *paths, problem *why) {
    if (paths->count > MAX_FILES)
        return fail(why, "%zu result files; one report takes up to %d", paths->count, MAX_FILES);
    bool done = true;
    for (size_t i = 0; done && i < paths->count; i++) {
        result_file file;
        done = result_file_read(paths->items[i], &file, why);
        if (done) write_file(feed, &file);
        result_file_free(&file);
    }
    return done && ((!fflush(feed) && !ferror(feed)) ||
                    fail(why, "cannot write a temporary file: %s", strerror(errno)));
}
