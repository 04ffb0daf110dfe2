#include "profile/profile.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "platform/cpu.h"
#include "profile/profile_text.h"
#include "simd/kernels.h"

#define MAX_ELEMENTS (UINT64_C(1) << 48)

typedef struct size_range {
    size_t first, last; /* both included */
    qc_tuning tuning;
} size_range;

typedef struct tuned_job {
    qc_job job;
    const size_range *ranges; /* ascending */
    size_t range_count;
} tuned_job;

struct qc_profile {
    char *text;      /* which the jobs' placements point into */
    tuned_job *jobs; /* in the order of compare_jobs */
    size_t job_count;
    size_range *ranges;
    size_t range_count;
};

#define damaged(...) qc_fail(QC_ERROR_PROFILE, __VA_ARGS__)

static int compare_jobs(const qc_job *a, const qc_job *b) {
    if (a->op != b->op) return (int)a->op - (int)b->op;
    if (a->ranks != b->ranks) return a->ranks - b->ranks;
    if (a->workers != b->workers) return a->workers - b->workers;
    if (a->sent != b->sent) return (int)a->sent - (int)b->sent;
    if (a->input_type != b->input_type) return (int)a->input_type - (int)b->input_type;
    return qc_compare_words(a->placement ? a->placement : "numa",
                            b->placement ? b->placement : "numa");
}

/* Sets *index to where the job is, or else to where it belongs. */
static bool find_job(const qc_profile *profile, const qc_job *job, size_t *index) {
    size_t low = 0, high = profile->job_count;
    while (low < high) {
        *index = (low + high) / 2;
        const int order = compare_jobs(job, &profile->jobs[*index].job);
        if (!order) return true;
        if (order < 0)
            high = *index;
        else
            low = *index + 1;
    }
    *index = low;
    return false;
}

static bool parse_encoding(qc_field field, qc_encoding *encoding) {
    const char *names[QC_ENCODING_COUNT] = {0};
    for (int i = 1; i < QC_ENCODING_COUNT; i++)
        names[i - 1] = qc_encodings[i].name;
    int index;
    if (!qc_field_choice(field, names, &index)) return false;
    *encoding = (qc_encoding)(index + 1);
    return true;
}

static qc_status parse_job(qc_profile *profile, char *line, tuned_job **added) {
    static const char *const inputs[] = {"codes", "fp32", "fp16", "bf16", NULL}; /* as qc_type */
    enum { OP, RANKS, WORKERS, FORMAT, IN, PLACE, FIELDS };
    qc_field fields[FIELDS] = {{.key = "op"},     {.key = "ranks"}, {.key = "workers"},
                               {.key = "format"}, {.key = "in"},    {.key = "place"}};
    int op, input;
    uint64_t ranks, workers;
    qc_encoding sent;
    if (!qc_split_fields(line, fields, FIELDS) || !qc_field_choice(fields[OP], qc_op_names, &op) ||
        !qc_field_count(fields[RANKS], 1, QC_MAX_RANKS, &ranks) ||
        !qc_field_count(fields[WORKERS], 1, QC_MAX_WORKERS, &workers) ||
        !parse_encoding(fields[FORMAT], &sent) || !qc_field_choice(fields[IN], inputs, &input))
        return QC_ERROR_PROFILE;

    const qc_job job = {
        .op = (qc_op)op,
        .ranks = (int)ranks,
        .workers = (int)workers,
        .sent = sent,
        .input_type = input ? (qc_type)input : qc_encodings[sent].type,
        .placement = fields[PLACE].value,
    };
    size_t index;
    if (find_job(profile, &job, &index)) return damaged("this job is listed twice");
    if (profile->job_count == QC_PROFILE_MAX_JOBS)
        return damaged("more than the limit of %d jobs", QC_PROFILE_MAX_JOBS);
    *added = &profile->jobs[index];
    memmove(*added + 1, *added, (profile->job_count++ - index) * sizeof **added);
    **added = (tuned_job){.job = job, .ranges = profile->ranges + profile->range_count};
    return QC_OK;
}

static bool parse_count_or_auto(qc_field field, uint64_t max, uint64_t *count) {
    *count = 0;
    return qc_same_word(field.value, "auto") || qc_field_count(field, 1, max, count);
}

static qc_status parse_range(qc_profile *profile, char *line, tuned_job *job) {
    if (!job) return damaged("expected a line that starts with 'job'");

    enum { ELEMENTS, CHUNK, WORKERS, ALGORITHM, STORE, FIELDS };
    qc_field fields[FIELDS] = {{.key = "elements"},
                               {.key = "chunk"},
                               {.key = "active-workers"},
                               {.key = "algorithm"},
                               {.key = "store"}};
    uint64_t first, last, chunk, workers;
    int algorithm, store;
    if (!qc_split_fields(line, fields, FIELDS) ||
        !qc_field_range(fields[ELEMENTS], MAX_ELEMENTS, &first, &last) ||
        !parse_count_or_auto(fields[CHUNK], MAX_ELEMENTS, &chunk) ||
        !parse_count_or_auto(fields[WORKERS], (uint64_t)job->job.workers, &workers) ||
        !qc_field_choice(fields[ALGORITHM], qc_algorithm_names, &algorithm) ||
        !qc_field_choice(fields[STORE], qc_store_names, &store))
        return QC_ERROR_PROFILE;
    if (job->range_count && first <= job->ranges[job->range_count - 1].last)
        return damaged("this range does not start after the one before it");

    profile->ranges[profile->range_count++] =
        (size_range){first, last, {chunk, (int)workers, (qc_algorithm)algorithm, (qc_store)store}};
    job->range_count++;
    return QC_OK;
}

static qc_status parse_body(qc_profile *profile, qc_lines *lines) {
    tuned_job *latest = NULL;
    for (char *line; (line = qc_next_line(lines));) {
        if (qc_same_word(line, "end"))
            return qc_next_line(lines) ? damaged("more text follows 'end'") : QC_OK;
        char *job = qc_after_word(line, "job");
        const qc_status status =
            job ? parse_job(profile, job, &latest) : parse_range(profile, line, latest);
        if (status) return status;
    }
    return damaged("the file is cut short: its last line should be 'end'");
}

static char *header_value(qc_lines *lines, const char *key) {
    char *line = qc_next_line(lines);
    char *value = line ? qc_after_word(line, key) : NULL;
    if (!value) qc_set_error("expected '%s' and its value, as `qcoll tune` writes it", key);
    return value;
}

/* Sets *foreign, with the reason as this thread's error, if the profile does not apply here. */
static qc_status parse_profile(qc_profile *profile, qc_lines *lines, qc_isa isa, bool *foreign) {
    const qc_field format = {"qcoll-profile", header_value(lines, "qcoll-profile")};
    uint64_t version;
    if (!format.value || !qc_field_count(format, 1, UINT32_MAX, &version)) return QC_ERROR_PROFILE;
    if (version > QC_PROFILE_VERSION) {
        qc_set_error("its format version is %s, from a newer qcoll", format.value);
        *foreign = true;
        return QC_OK;
    }

    const struct {
        const char *key, *what, *here;
    } origin[] = {{"version", "qcoll version", qc_version()},
                  {"cpu", "CPU", qc_cpu_info()->name},
                  {"isa", "instruction set", qc_isa_names[isa]}};
    for (size_t i = 0; i < sizeof origin / sizeof *origin; i++) {
        const char *there = header_value(lines, origin[i].key);
        if (!there) return QC_ERROR_PROFILE;
        const char *here = origin[i].here + strspn(origin[i].here, " ");
        if (*foreign || qc_same_word(there, here)) continue;
        qc_set_error("it is from another %s (%.100s; this is %s)", origin[i].what, there, here);
        *foreign = true;
    }
    return parse_body(profile, lines);
}

static qc_status unreadable(void) {
    char reason[128];
    return damaged("%s", strerror_r(errno, reason, sizeof reason));
}

/* Reads to the end, or until past the limit, with room for a NUL after it. */
static qc_status read_stream(FILE *file, char **text, size_t *bytes) {
    for (size_t capacity = 1 << 12; *bytes <= QC_PROFILE_MAX_BYTES; capacity *= 2) {
        char *larger = realloc(*text, capacity + 1);
        if (!larger) return qc_fail(QC_ERROR_MEMORY, "out of memory");
        *text = larger;
        *bytes += fread(*text + *bytes, 1, capacity - *bytes, file);
        if (ferror(file)) return unreadable();
        if (*bytes < capacity && *bytes <= QC_PROFILE_MAX_BYTES) return QC_OK;
    }
    return damaged("larger than the limit of %d MiB", QC_PROFILE_MAX_BYTES >> 20);
}

static qc_status read_file(const char *path, char **text) {
    FILE *file = fopen(path, "rbe");
    if (!file) return unreadable();
    size_t bytes = 0;
    const qc_status status = read_stream(file, text, &bytes);
    fclose(file);
    if (status) return status;
    (*text)[bytes] = '\0';
    return strlen(*text) == bytes ? QC_OK : damaged("not UTF-8 text, so not a qcoll profile");
}

static qc_status load(qc_profile *profile, const char *path, qc_isa isa, bool *foreign) {
    qc_status status = read_file(path, &profile->text);
    if (status) return status;

    const size_t most_entries = strlen(profile->text) / 32 + 1; /* none is shorter than that */
    profile->jobs = calloc(most_entries, sizeof *profile->jobs);
    profile->ranges = calloc(most_entries, sizeof *profile->ranges);
    if (!profile->jobs || !profile->ranges) return qc_fail(QC_ERROR_MEMORY, "out of memory");

    qc_lines lines = qc_lines_of(profile->text);
    status = parse_profile(profile, &lines, isa, foreign);
    return status ? qc_fail(status, "line %zu: %s", lines.number, qc_last_error()) : QC_OK;
}

qc_status qc_profile_load(const char *path, qc_isa isa, qc_profile **profile,
                          qc_warnings *warnings) {
    *profile = calloc(1, sizeof **profile);
    if (!*profile) return qc_fail(QC_ERROR_MEMORY, "out of memory");
    bool foreign = false;
    const qc_status status = load(*profile, path, isa, &foreign);
    if (!status && !foreign) return QC_OK;

    qc_profile_free(*profile);
    *profile = NULL;
    if (status) return qc_fail(status, "profile %.200s: %s", path, qc_last_error());
    qc_warn(warnings, "profile %.150s is not used: %s; run `qcoll tune` again", path,
            qc_last_error());
    return QC_OK;
}

void qc_profile_free(qc_profile *profile) {
    if (!profile) return;
    free(profile->text);
    free(profile->jobs);
    free(profile->ranges);
    free(profile);
}

const qc_tuning *qc_profile_find(const qc_profile *profile, const qc_job *job, size_t elements) {
    size_t index;
    if (!profile || !find_job(profile, job, &index)) return NULL;
    const tuned_job *tuned = &profile->jobs[index];
    for (size_t i = 0; i < tuned->range_count; i++) {
        const size_range *range = &tuned->ranges[i];
        if (elements <= range->last) return elements >= range->first ? &range->tuning : NULL;
    }
    return NULL;
}
