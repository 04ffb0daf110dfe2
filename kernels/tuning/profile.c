#include "tuning/profile.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "platform/cpu.h"
#include "simd/kernels.h"
#include "tuning/profile_text.h"

#define MAX_ELEMENTS (UINT64_C(1) << 48)

/* What an entry applies to: a collective or a kernel, with its ranks, workers and types. */
typedef struct job_key {
    int is_kernel, op, ranks, workers, types[2];
} job_key;

static job_key collective_key(const qc_job *job) {
    return (job_key){false, job->op, job->ranks, job->workers, {job->sent, job->input_type}};
}

static job_key kernel_key(const qc_kernel_job *job) {
    return (job_key){true, job->op, job->inputs, job->workers, {job->input, job->output}};
}

static int compare_keys(const job_key *a, const job_key *b) {
    return memcmp(a, b, sizeof *a);
}

typedef struct entry {
    job_key job;
    uint64_t first, last; /* the range of sizes, in elements, with both ends included */
    qc_tuning tuning;
} entry;

struct qc_profile {
    size_t count;
    entry entries[]; /* sorted by job, then by size */
};

typedef struct job_line {
    job_key job;
    const char *placement;
} job_line;

typedef struct parser {
    qc_lines lines;
    const char *placement; /* a job's entries are kept only if its place= field is this text */
    job_line *jobs;        /* the job lines so far; a size range belongs to the latest one */
    size_t job_count;
    size_t next_first; /* the least size at which the last job's next range may start */
    qc_profile *profile;
    bool foreign;        /* the profile is not for this host; qc_last_error() says why */
    const char *earlier; /* the qcoll version that wrote the profile, if older than this one */
} parser;

#define damaged(...) qc_fail(QC_ERROR_PROFILE, __VA_ARGS__)

/* Orders entries by job and then by size. Ranges that overlap compare as equal, so that a search
 * for one size finds the range that holds it. */
static int compare_entries(const void *first, const void *second) {
    const entry *a = first, *b = second;
    const int order = compare_keys(&a->job, &b->job);
    return order ? order : (a->first > b->last) - (a->last < b->first);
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

static qc_status open_job(parser *p, job_key job, const char *placement) {
    for (const job_line *other = p->jobs; other < p->jobs + p->job_count; other++)
        if (!compare_keys(&other->job, &job) && qc_same_word(other->placement, placement))
            return damaged("this job is listed twice");
    if (p->job_count == QC_PROFILE_MAX_JOBS)
        return damaged("more than the limit of %d jobs", QC_PROFILE_MAX_JOBS);
    p->jobs[p->job_count++] = (job_line){job, placement};
    p->next_first = 0;
    return QC_OK;
}

static qc_status parse_job(parser *p, char *line) {
    /* The values that in= may have: "codes" at index 0, then each unquantized type at the index of
     * its qc_encoding. */
    const char *inputs[QC_FIRST_QUANTIZED + 1] = {"codes"};
    for (int plain = 1; plain < QC_FIRST_QUANTIZED; plain++)
        inputs[plain] = qc_encodings[plain].name;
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
        .input_type = qc_encodings[input ? (qc_encoding)input : sent].type,
    };
    return open_job(p, collective_key(&job), fields[PLACE].value);
}

static qc_status parse_kernel(parser *p, char *line) {
    static const char *const names[] = {"copy", "cast", "fused", "quantize", NULL};
    static const qc_kernel_op ops[] = {QC_KERNEL_COPY, QC_KERNEL_CAST, QC_KERNEL_FUSED,
                                       QC_KERNEL_QUANTIZE};
    enum { OP, RANKS, WORKERS, IN, OUT, FIELDS };
    qc_field fields[FIELDS] = {
        {.key = "op"}, {.key = "ranks"}, {.key = "workers"}, {.key = "in"}, {.key = "out"}};
    int op;
    uint64_t inputs, workers;
    qc_encoding input, output;
    if (!qc_split_fields(line, fields, FIELDS) || !qc_field_choice(fields[OP], names, &op) ||
        !qc_field_count(fields[RANKS], 1, QC_MAX_RANKS, &inputs) ||
        !qc_field_count(fields[WORKERS], 1, QC_MAX_WORKERS, &workers) ||
        !parse_encoding(fields[IN], &input) || !parse_encoding(fields[OUT], &output))
        return QC_ERROR_PROFILE;
    const qc_kernel_job job = {ops[op], (int)inputs, (int)workers, input, output};
    /* A kernel line has no place= field. Give it the wanted placement, so that it is always
     * kept. */
    return open_job(p, kernel_key(&job), p->placement);
}

static bool parse_count_or_auto(qc_field field, uint64_t max, uint64_t *count) {
    *count = 0;
    return qc_same_word(field.value, "auto") || qc_field_count(field, 1, max, count);
}

static bool parse_power_or_auto(qc_field field, uint64_t min, uint64_t max, int *size) {
    uint64_t count = 0;
    if (!qc_same_word(field.value, "auto") && !qc_field_count(field, min, max, &count))
        return false;
    *size = (int)count;
    if (!(count & (count - 1))) return true;
    qc_set_error("%s must be a power of two, not '%.40s'", field.key, field.value);
    return false;
}

static bool parse_kernel_range(char *line, entry *range) {
    enum { ELEMENTS, PREFETCH, BLOCK, STORE, FIELDS };
    qc_field fields[FIELDS] = {
        {.key = "elements"}, {.key = "prefetch"}, {.key = "block"}, {.key = "store"}};
    qc_blocking sizes = {.prefetch_bytes = QC_PREFETCH_OFF};
    int store;
    if (!qc_split_fields(line, fields, FIELDS) ||
        !qc_field_range(fields[ELEMENTS], MAX_ELEMENTS, &range->first, &range->last) ||
        !(qc_same_word(fields[PREFETCH].value, "off") ||
          parse_power_or_auto(fields[PREFETCH], QC_MIN_PREFETCH, QC_MAX_PREFETCH,
                              &sizes.prefetch_bytes)) ||
        !parse_power_or_auto(fields[BLOCK], QC_MIN_BLOCK, QC_MAX_BLOCK, &sizes.block_elements) ||
        !qc_field_choice(fields[STORE], qc_store_names, &store))
        return false;
    range->tuning = (qc_tuning){.store = (qc_store)store, .blocking = sizes};
    return true;
}

static bool parse_collective_range(char *line, entry *range) {
    enum { ELEMENTS, CHUNK, WORKERS, ALGORITHM, STORE, FIELDS };
    qc_field fields[FIELDS] = {{.key = "elements"},
                               {.key = "chunk"},
                               {.key = "active-workers"},
                               {.key = "algorithm"},
                               {.key = "store"}};
    uint64_t chunk, workers;
    int algorithm, store;
    if (!qc_split_fields(line, fields, FIELDS) ||
        !qc_field_range(fields[ELEMENTS], MAX_ELEMENTS, &range->first, &range->last) ||
        !parse_count_or_auto(fields[CHUNK], MAX_ELEMENTS, &chunk) ||
        !parse_count_or_auto(fields[WORKERS], (uint64_t)range->job.workers, &workers) ||
        !qc_field_choice(fields[ALGORITHM], qc_algorithm_names, &algorithm) ||
        !qc_field_choice(fields[STORE], qc_store_names, &store))
        return false;
    range->tuning =
        (qc_tuning){chunk, (int)workers, (qc_algorithm)algorithm, .store = (qc_store)store};
    return true;
}

static qc_status parse_range(parser *p, char *line) {
    if (!p->job_count) return damaged("expected a line that starts with 'job' or 'kernel'");
    const job_line *open = &p->jobs[p->job_count - 1];
    entry range = {.job = open->job};
    if (!(open->job.is_kernel ? parse_kernel_range : parse_collective_range)(line, &range))
        return QC_ERROR_PROFILE;
    if (range.first < p->next_first)
        return damaged("this range does not start after the one before it");

    p->next_first = range.last + 1;
    if (qc_same_word(open->placement, p->placement))
        p->profile->entries[p->profile->count++] = range;
    return QC_OK;
}

static qc_status parse_body(parser *p) {
    for (char *line; (line = qc_next_line(&p->lines));) {
        if (qc_same_word(line, "end"))
            return qc_next_line(&p->lines) ? damaged("more text follows 'end'") : QC_OK;
        char *job = qc_after_word(line, "job"), *kernel = qc_after_word(line, "kernel");
        const qc_status status = job      ? parse_job(p, job)
                                 : kernel ? parse_kernel(p, kernel)
                                          : parse_range(p, line);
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

static void expect_origin(parser *p, const char *what, const char *there, const char *here) {
    here += strspn(here, " ");
    if (p->foreign || qc_same_word(there, here)) return;
    qc_set_error("it is from another %s (%.100s; this is %s)", what, there, here);
    p->foreign = true;
}

static qc_status parse_profile(parser *p, qc_isa isa) {
    const qc_field format = {"qcoll-profile", header_value(&p->lines, "qcoll-profile")};
    uint64_t format_version;
    if (!format.value || !qc_field_count(format, 1, UINT32_MAX, &format_version))
        return QC_ERROR_PROFILE;
    if (format_version > QC_PROFILE_VERSION) {
        qc_set_error("its format version is %s, from a newer qcoll", format.value);
        p->foreign = true;
        return QC_OK;
    }

    const char *version = header_value(&p->lines, "version");
    const char *cpu = version ? header_value(&p->lines, "cpu") : NULL;
    const char *tuned_isa = cpu ? header_value(&p->lines, "isa") : NULL;
    if (!tuned_isa) return QC_ERROR_PROFILE;
    if (strverscmp(version, qc_version()) < 0)
        p->earlier = version;
    else
        expect_origin(p, "qcoll version", version, qc_version());
    expect_origin(p, "CPU", cpu, qc_cpu_info()->name);
    expect_origin(p, "instruction set", tuned_isa, qc_isa_names[isa]);
    return parse_body(p);
}

static qc_status unreadable(void) {
    char reason[128];
    return damaged("%s", strerror_r(errno, reason, sizeof reason));
}

static qc_status read_file(const char *path, char **text) {
    /* Allocate for the largest allowed file, since pages that are not filled take no memory. */
    *text = malloc(QC_PROFILE_MAX_BYTES + 1);
    if (!*text) return qc_fail(QC_ERROR_MEMORY, "out of memory");
    FILE *file = fopen(path, "rbe");
    if (!file) return unreadable();
    const size_t bytes = fread(*text, 1, QC_PROFILE_MAX_BYTES + 1, file);
    const qc_status status = ferror(file) ? unreadable() : QC_OK;
    fclose(file);
    if (status) return status;
    if (bytes > QC_PROFILE_MAX_BYTES)
        return damaged("larger than the limit of %d MiB", QC_PROFILE_MAX_BYTES >> 20);
    (*text)[bytes] = '\0';
    return strlen(*text) == bytes ? QC_OK : damaged("not UTF-8 text, so not a qcoll profile");
}

static qc_status parse_text(parser *p, char *text, qc_isa isa) {
    const size_t most_lines = strlen(text) / 32 + 1; /* each job or range line has over 32 bytes */
    p->jobs = calloc(most_lines, sizeof *p->jobs);
    p->profile = calloc(1, sizeof(qc_profile) + most_lines * sizeof(entry));
    if (!p->jobs || !p->profile) return qc_fail(QC_ERROR_MEMORY, "out of memory");

    p->lines = qc_lines_of(text);
    const qc_status status = parse_profile(p, isa);
    if (status) return qc_fail(status, "line %zu: %s", p->lines.number, qc_last_error());
    qsort(p->profile->entries, p->profile->count, sizeof(entry), compare_entries);
    return QC_OK;
}

qc_status qc_profile_load(const char *path, qc_isa isa, const char *placement, qc_profile **profile,
                          qc_warnings *warnings) {
    parser p = {.placement = placement};
    char *text = NULL;
    qc_status status = read_file(path, &text);
    if (!status) status = parse_text(&p, text, isa);
    if (status)
        qc_set_error("profile %.200s: %s", path, qc_last_error());
    else if (p.foreign)
        qc_warn(warnings, "profile %.150s is not used: %s; run `qcoll tune` again", path,
                qc_last_error());
    else if (p.earlier)
        qc_warn(warnings, "profile %.150s is from qcoll %.20s and is used; tuning again may gain",
                path, p.earlier);

    *profile = status || p.foreign ? NULL : p.profile;
    if (!*profile) free(p.profile);
    free(p.jobs);
    free(text);
    return status;
}

size_t qc_profile_bytes(const qc_profile *profile) {
    return profile ? sizeof *profile + profile->count * sizeof(entry) : 0;
}

static bool entries_agree(const entry *a, const entry *b) {
    const qc_tuning *x = &a->tuning, *y = &b->tuning;
    return !compare_keys(&a->job, &b->job) && a->first == b->first && a->last == b->last &&
           x->chunk_elements == y->chunk_elements && x->active_workers == y->active_workers &&
           x->algorithm == y->algorithm && x->store == y->store &&
           qc_blocking_hints(x->blocking) == qc_blocking_hints(y->blocking);
}

bool qc_profiles_agree(const qc_profile *a, const qc_profile *b) {
    if (!a || !b) return a == b;
    bool agree = a->count == b->count;
    for (size_t i = 0; agree && i < a->count; i++)
        agree = entries_agree(&a->entries[i], &b->entries[i]);
    return agree;
}

static const qc_tuning *find(const qc_profile *profile, job_key job, size_t elements) {
    const entry wanted = {.job = job, .first = elements, .last = elements};
    const entry *found =
        profile ? bsearch(&wanted, profile->entries, profile->count, sizeof wanted, compare_entries)
                : NULL;
    return found ? &found->tuning : NULL;
}

const qc_tuning *qc_profile_find(const qc_profile *profile, const qc_job *job, size_t elements) {
    return find(profile, collective_key(job), elements);
}

const qc_tuning *qc_profile_find_kernel(const qc_profile *profile, const qc_kernel_job *job,
                                        size_t elements) {
    return find(profile, kernel_key(job), elements);
}
