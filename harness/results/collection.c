#include "results/collection.h"

#include <string.h>
#include <time.h>

#include "base/json.h"
#include "base/quoting.h"
#include "platform/affinity.h"
#include "platform/pool.h"
#include "platform/sizes.h"
#include "results/host_findings.h"

enum { MOST_READERS = 32 };

typedef struct reading {
    const char *path;
    result_file file;
    bool done;
    problem why;
} reading;

static void read_one(void *readings, int reader) {
    reading *own = (reading *)readings + reader;
    own->done = result_file_read_times(own->path, &own->file, &own->why);
}

static char *context_text(const result_file *file, const char *key) {
    const char *text = result_file_context(file, key);
    return valid_utf8(text ? text : "");
}

/* Converts a date such as 2027-01-02T03:04:05+01:00 to seconds since 1970. The time of day and the
 * zone may be missing. */
static double seconds_of(const char *date) {
    struct tm fields = {0};
    const char *rest = strptime(date, "%Y-%m-%d", &fields);
    if (!rest) return NAN;
    if (*rest) strptime(rest + 1, "%H:%M:%S%z", &fields);
    const long offset = fields.tm_gmtoff;
    return (double)(timegm(&fields) - offset);
}

static void add_run(collection *all, json_object *positions, const reading *from) {
    const result_file *file = &from->file;
    run_summary run = {from->path,
                       context_text(file, "host_name"),
                       context_text(file, "cpu"),
                       context_text(file, "date"),
                       text_printf("%s", file->commit ? file->commit : ""),
                       .findings = host_findings(file)};
    run.date_seconds = seconds_of(run.date);
    FOR_EACH (row, file->rows, file->count) {
        if (member(positions, row->name) || row->is_last_round) continue;
        put_count(positions, row->name, all->names.count);
        text_list_add(&all->names, "%s", row->name);
    }
    run.time_count = all->names.count;
    run.times = allocate(run.time_count, sizeof *run.times);
    FOR_EACH (time, run.times, run.time_count)
        time->value = NAN;
    FOR_EACH (row, file->rows, file->count) {
        run.faulty_rows += row->wrong || row->failed;
        if (!row->is_last_round && !row->wrong && !row->error && !row->shared_cpus)
            run.times[json_object_get_int64(member(positions, row->name))] = result_row_time(row);
    }
    APPEND(all->runs, all->count) = run;
}

bool collection_read(const text_list *paths, collection *all, problem *why) {
    *all = (collection){0};
    qc_cpu_set allowed = {0};
    qc_allowed_cpus(&allowed);
    const size_t readers = qc_min(qc_max((size_t)qc_count_cpus(&allowed), 1), MOST_READERS);
    qc_pool *pool;
    if (qc_pool_create((int)readers, NULL, &pool, &(qc_warnings){""}))
        return fail(why, "%s", qc_last_error());
    AUTO_FREE reading *batch = allocate(readers, sizeof *batch);
    json_object *positions = json_object_new_object();
    bool done = true;
    for (size_t first = 0; done && first < paths->count; first += readers) {
        const size_t count = qc_min(readers, paths->count - first);
        for (size_t i = 0; i < count; i++)
            batch[i].path = paths->items[first + i];
        qc_pool_run(pool, (int)count, read_one, batch);
        FOR_EACH (one, batch, count) {
            done = done && (one->done || fail(why, "%s", one->why.text));
            if (done) add_run(all, positions, one);
            result_file_free(&one->file);
        }
    }
    json_object_put(positions);
    qc_pool_destroy(pool, false);
    return done;
}

void collection_free(collection *all) {
    FOR_EACH (run, all->runs, all->count) {
        free(run->host);
        free(run->cpu);
        free(run->date);
        free(run->commit);
        free(run->times);
        text_list_free(&run->findings);
    }
    free(all->runs);
    text_list_free(&all->names);
}

static bool are_alike(const run_summary *a, const run_summary *b) {
    size_t both = 0, either = 0;
    for (size_t row = 0; row < qc_max(a->time_count, b->time_count); row++) {
        const int holders = !isnan(run_time(a, row).value) + !isnan(run_time(b, row).value);
        both += holders == 2;
        either += holders > 0;
    }
    return !strcmp(a->cpu, b->cpu) && both && 2 * both >= either;
}

/* Runs with equal dates, or with no date, keep the order in which their files were given. */
static int compare_dates(const void *left, const void *right) {
    const run_summary *a = *(const run_summary *const *)left,
                      *b = *(const run_summary *const *)right;
    const double first = fmax(a->date_seconds, 0), second = fmax(b->date_seconds, 0);
    return first != second ? compare_doubles(&first, &second) : (a > b) - (a < b);
}

/* Goes through the runs (result files) by date. A run joins a group if are_alike() matches it with
 * the group's first run or its latest run. The latest run is tried too because a benchmark gains
 * and loses rows over time. */
run_list *collection_group(const collection *all, size_t *count) {
    AUTO_FREE const run_summary **by_date = allocate(all->count, sizeof(run_summary *));
    for (size_t i = 0; i < all->count; i++)
        by_date[i] = &all->runs[i];
    qsort((void *)by_date, all->count, sizeof(run_summary *), compare_dates);
    run_list *groups = NULL;
    *count = 0;
    FOR_EACH (run, by_date, all->count) {
        size_t at = 0;
        while (at < *count && !are_alike(groups[at].runs[groups[at].count - 1], *run) &&
               !are_alike(groups[at].runs[0], *run))
            at++;
        if (at == *count) APPEND(groups, *count) = (run_list){0};
        APPEND(groups[at].runs, groups[at].count) = *run;
    }
    return groups;
}
