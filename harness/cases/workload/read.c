/* Reads a record, the file that a job writes under QCOLL_RECORD. A record has one section of lines
 * for each of the job's communicators. docs/files.md has the format. */
#include <math.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/words.h"
#include "cases/axes.h"
#include "cases/workload/sections.h"
#include "cases/workload/workload.h"
#include "collective/record.h"

enum { MAX_KINDS = 16 * QC_RECORD_MAX_KINDS };
#define LAST_DATE INT64_C(99999999999)

/* Indices into number_keys, which lists the numeric keys of a record that are not axes. */
enum { ID, STARTED, SPAN_NS, IDLE_NS, CALLS, TIMED, NS, WAITING_NS, RANK, NUMBERS };
static const char *const number_keys[] = {"id",    "started", "span-ns",    "idle-ns", "calls",
                                          "timed", "ns",      "waiting-ns", "rank",    NULL};

typedef struct fields {
    bench_case c;
    int64_t numbers[NUMBERS];
} fields;

/* The period in which a process is known to have run, in Unix time. */
typedef struct lifetime {
    double start, end;
} lifetime;

typedef struct reader {
    workload *job;
    const record_section *section;
    lifetime *lifetimes;     /* one for each of the job's processes */
    json_object *by_process; /* maps a process's id to its index in `lifetimes` */
    bench_case communicator;
    void *kinds; /* a tsearch() tree of the calls in `found` */
    recorded_call **found;
    size_t count;
    problem *why;
} reader;

static bool take_totals(reader *r, const fields *f, call_totals *totals) {
    if (!f->numbers[CALLS]) return fail(r->why, "calls must be at least 1");
    if (f->numbers[WAITING_NS] > f->numbers[NS]) return fail(r->why, "waiting-ns is more than ns");
    const call_totals more = {(double)f->numbers[CALLS], 1e-9 * (double)f->numbers[NS],
                              1e-9 * (double)f->numbers[WAITING_NS]};
    call_totals_add(totals, more);
    call_totals_add(&r->job->all, more);
    return true;
}

/* Extends the known lifetime of the process that wrote the current section. A section's id has two
 * parts, joined by a dash: a number that identifies the process, and a serial number. */
static void note_process(reader *r, lifetime seen) {
    const char *id = r->section->id ? r->section->id : "";
    AUTO_FREE char *process = text_printf("%.*s", (int)strcspn(id, "-"), id);
    json_object *position = *process ? member(r->by_process, process) : NULL;
    if (position) {
        lifetime *known = &r->lifetimes[json_object_get_int64(position)];
        *known = (lifetime){fmin(known->start, seen.start), fmax(known->end, seen.end)};
    } else {
        put_count(r->by_process, process, r->job->processes);
        APPEND(r->lifetimes, r->job->processes) = seen;
    }
}

static bool open_section(reader *r, fields *f) {
    workload *job = r->job;
    const int64_t started = f->numbers[STARTED];
    if (started > LAST_DATE) return fail(r->why, "started is not a Unix time in seconds");
    if (f->numbers[IDLE_NS] > f->numbers[SPAN_NS])
        return fail(r->why, "idle-ns is more than span-ns");
    if (!job->communicators++ || started < job->first_started) job->first_started = started;
    if (started > job->last_started) job->last_started = started;
    job->span_seconds = 1e-9 * (double)f->numbers[SPAN_NS];
    job->idle_seconds = f->numbers[IDLE_NS] < 0 ? NAN : 1e-9 * (double)f->numbers[IDLE_NS];
    note_process(r, (lifetime){(double)started, (double)started + job->span_seconds});
    r->communicator = f->c;
    return true;
}

static int compare_kinds(const void *a, const void *b) {
    return case_compare(&((const recorded_call *)a)->c, &((const recorded_call *)b)->c);
}

static bool add_call(reader *r, fields *f) {
    bench_case *c = &f->c;
    if (!case_is_collective(c)) return fail(r->why, "%s is not a collective", ops[c->op].name);
    if (ops[c->op].sums && !c->format.codes) c->impl = IMPL_UNQUANTIZED;
    case_normalize(c);
    if (!case_is_valid(c, r->why)) return false;

    const recorded_call key = {*c, .replayed_seconds = NAN, .saved_seconds = NAN};
    recorded_call **known = tfind(&key, &r->kinds, compare_kinds);
    if (known) return take_totals(r, f, &(*known)->totals);
    if (r->count == MAX_KINDS)
        return fail(r->why, "more than the limit of %d kinds of call", MAX_KINDS);
    recorded_call *call = APPEND(r->found, r->count) = allocate(1, sizeof key);
    *call = key;
    return (tsearch(call, &r->kinds, compare_kinds) || fail(r->why, "out of memory")) &&
           take_totals(r, f, &call->totals);
}

static bool add_others(reader *r, fields *f) {
    return take_totals(r, f, &r->job->unlisted);
}

static bool add_late_rank(reader *r, fields *f) {
    if (f->numbers[RANK] >= f->c.ranks) return fail(r->why, "rank must be below %d", f->c.ranks);
    const double seconds = 1e-9 * (double)f->numbers[WAITING_NS];
    if (seconds <= r->job->latest.seconds) return true;
    r->job->latest.rank = (int)f->numbers[RANK];
    r->job->latest.ranks = f->c.ranks;
    r->job->latest.seconds = seconds;
    return true;
}

typedef struct line_kind {
    const char *word;
    bool (*take)(reader *r, fields *f);
    int needed; /* the first `needed` keys are required */
    const char *const *keys;
} line_kind;

static const line_kind line_kinds[] = {
    {"communicator", open_section, 4,
     WORD_LIST("ranks", "workers", "started", "span-ns", "idle-ns", "id", "launch", "place")},
    {"call", add_call, 4,
     WORD_LIST("op", "calls", "ns", "waiting-ns", "timed", "elements", "in", "out", "format",
               "scale", "group", "mx-rule", "chunk", "active-workers", "algorithm", "store",
               "in-place", "zero-copy", "sum", "reduction", "skew")},
    {"others", add_others, 3, WORD_LIST("calls", "ns", "waiting-ns", "timed")},
    {"late", add_late_rank, 2, WORD_LIST("rank", "waiting-ns")},
};

static bool set_field(fields *f, const char *key, const char *value, problem *why) {
    const int number = word_index(number_keys, key);
    if (number == ID) return true;
    if (number >= 0)
        return parse_count(value, &f->numbers[number]) ||
               fail(why, "%s must be a whole number, not '%.40s'", key, value);
    return case_set_axis(&f->c, axis_find(key), value, why);
}

static bool read_fields(const line_kind *kind, char **rest, fields *f, problem *why) {
    uint32_t seen = 0;
    for (char *value; (value = strtok_r(NULL, " \t", rest));) {
        const char *key = strsep(&value, "=");
        const int index = word_index(kind->keys, key);
        if (!value) return fail(why, "expected KEY=VALUE, not '%.40s'", key);
        if (index < 0) return fail(why, "unknown key '%.40s'", key);
        if (seen >> index & 1) return fail(why, "'%s' is given twice", key);
        seen |= 1U << index;
        if (!set_field(f, kind->keys[index], value, why)) return false;
    }
    for (int i = 0; i < kind->needed; i++)
        if (!(seen >> i & 1)) return fail(why, "'%s' is missing", kind->keys[i]);
    if (kind->take != add_call || !case_has_data(&f->c)) return true;
    return (f->c.elements != SIZE_MAX || fail(why, "'elements' is missing")) &&
           (f->c.in || f->c.format.codes ||
            fail(why, "'in' must be a float type, or have a format"));
}

static bool read_line(reader *r, char *line, bool is_first) {
    char *rest;
    const char *word = strtok_r(line, " \t", &rest);
    const line_kind *kind = line_kinds, *end = kind + COUNT_OF(line_kinds);
    while (kind < end && !same_word(word, kind->word))
        kind++;
    if (kind == end) return fail(r->why, "unknown kind of line '%.40s'", word);
    if (is_first != (kind->take == open_section))
        return fail(r->why, "expected %s", is_first ? "'communicator'" : "'end' first");

    fields f = {is_first ? default_case : r->communicator, .numbers[IDLE_NS] = -1};
    f.c.format = (qc_format){0};
    f.c.elements = SIZE_MAX;
    return read_fields(kind, &rest, &f, r->why) && kind->take(r, &f);
}

static bool read_sections(reader *r, const record_sections *sections, const char *path) {
    FOR_EACH (section, sections->items, sections->count) {
        r->section = section;
        FOR_EACH (line, section->lines, section->count)
            if (!read_line(r, line->text, line == section->lines))
                return fail(r->why, "%s:%zu: %s", path, line->number, r->why->text);
    }
    return true;
}

static int by_start(const void *first, const void *second) {
    const lifetime *a = first, *b = second;
    return compare_doubles(&a->start, &b->start);
}

static size_t count_jobs(lifetime *lifetimes, size_t count) {
    if (!lifetimes) return 0;
    qsort(lifetimes, count, sizeof *lifetimes, by_start);
    size_t jobs = 0;
    double end = -1;
    for (size_t i = 0; i < count; i++) {
        jobs += lifetimes[i].start > end;
        end = fmax(end, lifetimes[i].end);
    }
    return jobs;
}

static int by_own_time(const void *first, const void *second) {
    const recorded_call *a = first, *b = second;
    const double more = working_seconds(b->totals) - working_seconds(a->totals);
    return more != 0 ? (more > 0) - (more < 0) : compare_kinds(first, second);
}

bool workload_read(const char *path, workload *job, problem *why) {
    *job = (workload){0};
    record_sections sections;
    reader r = {job, .by_process = json_object_new_object(), .why = why};
    const bool done =
        record_sections_read(path, &sections, why) && read_sections(&r, &sections, path);
    job->cut_short = sections.cut_short;
    job->jobs = count_jobs(r.lifetimes, job->processes);
    record_sections_free(&sections);
    json_object_put(r.by_process);
    free(r.lifetimes);
    job->count = r.count;
    job->calls = allocate(r.count, sizeof *job->calls);
    for (size_t i = 0; i < r.count; i++)
        job->calls[i] = *r.found[i];
    tdestroy(r.kinds, free);
    free((void *)r.found);
    qsort(job->calls, job->count, sizeof *job->calls, by_own_time);
    if (!done || job->count) return done;
    return fail(why, "%s: it holds no calls: %s", path,
                job->cut_short ? "it is cut short, before any 'end'"
                               : "the job made none through qcoll, or was killed within a second "
                                 "of the first");
}

void workload_free(workload *job) {
    free(job->calls);
    *job = (workload){0};
}
