/* Reads a record. docs/library.md has the format. */
#include <math.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "cases/axes.h"
#include "collective/record.h"
#include "tuning/profile_text.h"
#include "workload/workload.h"

enum { MAX_KINDS = 16 * QC_RECORD_MAX_KINDS };
#define LAST_DATE INT64_C(99999999999)

/* The keys that are not axes. */
enum { ID, STARTED, SPAN_NS, CALLS, TIMED, NS, WAITING_NS, RANK, NUMBERS };
static const char *const number_keys[] = {"id", "started",    "span-ns", "calls", "timed",
                                          "ns", "waiting-ns", "rank",    NULL};

typedef struct fields {
    bench_case c;
    int64_t numbers[NUMBERS];
} fields;

typedef struct reader {
    workload *job;
    bool in_section;
    bench_case communicator;
    void *kinds; /* a search tree of recorded_call */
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

static bool open_section(reader *r, fields *f) {
    workload *job = r->job;
    const int64_t started = f->numbers[STARTED];
    if (started > LAST_DATE) return fail(r->why, "started is not a Unix time in seconds");
    if (!job->communicators++ || started < job->first_started) job->first_started = started;
    if (started > job->last_started) job->last_started = started;
    job->span_seconds = 1e-9 * (double)f->numbers[SPAN_NS];
    r->communicator = f->c;
    return r->in_section = true;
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

static bool close_section(reader *r, fields *f) {
    (void)f;
    r->in_section = false;
    return true;
}

#define KEYS(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef struct line_kind {
    const char *word;
    bool (*take)(reader *r, fields *f);
    int needed; /* so many of the keys, from the first */
    const char *const *keys;
} line_kind;

static const line_kind line_kinds[] = {
    {"communicator", open_section, 4,
     KEYS("ranks", "workers", "started", "span-ns", "id", "launch", "place")},
    {"call", add_call, 4,
     KEYS("op", "calls", "ns", "waiting-ns", "timed", "elements", "in", "out", "format", "scale",
          "group", "mx-rule", "chunk", "active-workers", "algorithm", "store", "in-place",
          "zero-copy", "sum")},
    {"others", add_others, 3, KEYS("calls", "ns", "waiting-ns", "timed")},
    {"late", add_late_rank, 2, KEYS("rank", "waiting-ns")},
    {"end", close_section, 0, (const char *const[]){NULL}},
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

static bool read_line(reader *r, char *line) {
    char *rest;
    const char *word = strtok_r(line, " \t", &rest);
    const line_kind *kind = line_kinds, *end = kind + COUNT_OF(line_kinds);
    while (kind < end && !same_word(word, kind->word))
        kind++;
    if (kind == end) return fail(r->why, "unknown kind of line '%.40s'", word);
    if (r->in_section == (kind->take == open_section))
        return fail(r->why, "expected %s", r->in_section ? "'end' first" : "'communicator'");

    fields f = {.c = r->in_section ? r->communicator : case_defaults()};
    f.c.format = (qc_format){0};
    f.c.elements = SIZE_MAX;
    return read_fields(kind, &rest, &f, r->why) && kind->take(r, &f);
}

static bool read_version(char *line, problem *why) {
    const char *text = qc_after_word(line, "qcoll-record");
    int64_t version;
    if (!text || !parse_count(text, &version) || !version)
        return fail(why,
                    "this is not a record from QCOLL_RECORD, which starts with 'qcoll-record'");
    return version <= QC_RECORD_VERSION || fail(why, "version %.20s is from a newer qcoll", text);
}

static bool read_lines(reader *r, qc_lines *lines) {
    char *line = qc_next_line(lines);
    if (line && !read_version(line, r->why)) return false;
    /* Records may be joined with cat. */
    while ((line = qc_next_line(lines)))
        if (!r->in_section && qc_after_word(line, "qcoll-record") ? !read_version(line, r->why)
                                                                  : !read_line(r, line))
            return false;
    return !r->in_section || fail(r->why, "it is cut short: 'end' is missing");
}

static int by_own_time(const void *first, const void *second) {
    const call_totals *a = &((const recorded_call *)first)->totals,
                      *b = &((const recorded_call *)second)->totals;
    const double more = (b->seconds - b->waiting_seconds) - (a->seconds - a->waiting_seconds);
    return more != 0 ? (more > 0) - (more < 0) : compare_kinds(first, second);
}

static void keep(void *node) {
    (void)node;
}

bool workload_read(const char *path, workload *job, problem *why) {
    *job = (workload){0};
    size_t bytes;
    /* The last update may take a file past the library's limit. */
    AUTO_FREE char *text = read_text_file(path, 2 * (size_t)QC_RECORD_MAX_BYTES, &bytes, why);
    if (!text) return false;
    if (strlen(text) != bytes) return fail(why, "%s: this is not a text file", path);

    reader r = {job, .why = why};
    qc_lines lines = qc_lines_of(text);
    const bool done = read_lines(&r, &lines);
    tdestroy(r.kinds, keep);
    job->count = r.count;
    job->calls = allocate(r.count + 1, sizeof *job->calls);
    for (size_t i = 0; i < r.count; i++) {
        job->calls[i] = *r.found[i];
        free(r.found[i]);
    }
    free((void *)r.found);
    qsort(job->calls, job->count, sizeof *job->calls, by_own_time);
    if (!done) return fail(why, "%s:%zu: %s", path, lines.number, why->text);
    return job->count || fail(why,
                              "%s: it holds no calls: the job made none through qcoll, or was "
                              "killed within a second of the first",
                              path);
}

void workload_free(workload *job) {
    free(job->calls);
    *job = (workload){0};
}
