#include "cases/axes.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/units.h"
#include "base/words.h"
#include "collective/algorithms/algorithm.h"
#include "simd/kernels.h"

#define FIELD(member) offsetof(bench_case, member), sizeof(((bench_case *)0)->member)
#define WORDS(...)                                                                                 \
    .words = (const char *const[]) {                                                               \
        __VA_ARGS__, NULL                                                                          \
    }

#define FOUR_TIMES(...) __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__
_Static_assert(MAX_PARAMS == 4 * 4, "default_case unsets every parameter");

const bench_case default_case = {
    .op = OP_FUSED,
    .format.codes = QC_INT8,
    .out = QC_BF16,
    .elements = 65536,
    .ranks = 2,
    .workers = 1,
    .chunks_per_worker = 3,
    .memory = MEMORY_LOCAL,
    .spin_us = SPIN_AUTO,
    .params = {FOUR_TIMES(FOUR_TIMES(PARAM_UNSET))},
    .place = "numa",
};

static const char *op_names[OP_COUNT + 1];

__attribute__((constructor)) static void complete_table(void) {
    for (int i = 0; i < OP_COUNT; i++)
        op_names[i] = ops[i].name;
    for (size_t i = 0; i < MAX_PARAMS; i++)
        axes[AXIS_FIRST_PARAM + i] =
            (axis_info){"", .offset = offsetof(bench_case, params) + i * sizeof(int64_t),
                        sizeof(int64_t), .max = MAX_ELEMENTS, .tags = TAG_TUNING};
}

static bool has_workers(const bench_case *c) {
    return !impls[c->impl].is_mpi;
}

static bool runs_kernels(const bench_case *c) {
    return case_has_data(c) && has_workers(c);
}

static bool is_planned(const bench_case *c) {
    return runs_kernels(c) && case_is_collective(c);
}

static bool has_own_protocol(const bench_case *c) {
    return is_planned(c) && !impls[c->impl].protocol;
}

static bool chooses_input(const bench_case *c) {
    if (impls[c->impl].is_mpi) return c->in && c->in != QC_FP32;
    return runs_kernels(c) && ops[c->op].reads != READS_FP32;
}

static bool chooses_output(const bench_case *c) {
    return runs_kernels(c) && ops[c->op].gives == GIVES_OUT_TYPE;
}

static bool chooses_store(const bench_case *c) {
    return runs_kernels(c) && impls[c->impl].is_library;
}

static bool is_library_kernel(const bench_case *c) {
    return !case_is_collective(c) && impls[c->impl].is_library;
}

static bool has_blocks(const bench_case *c) {
    return is_library_kernel(c) && case_has_codes(c) && ops[c->op].gives != GIVES_INPUT_TYPE;
}

static bool chooses_reduction(const bench_case *c) {
    return case_is_collective(c) && ops[c->op].sums;
}

static bool chooses_sum(const bench_case *c) {
    return chooses_reduction(c) && impls[c->impl].is_library && c->reduction <= QC_REDUCE_MEAN &&
           !qc_is_unconverted(c->in) && qc_per_host.ops & QC_OP_BIT(case_collective(c));
}

static bool has_slices(const bench_case *c) {
    if (!case_is_collective(c)) return false;
    return qc_ops[case_collective(c)]->scatters || qc_ops[case_collective(c)]->gathers;
}

static bool sums_per_host(const bench_case *c) {
    return chooses_sum(c) && c->sum == QC_SUM_PER_HOST;
}

static bool makes_mx_scales(const bench_case *c) {
    return case_has_codes(c) && c->format.scale == QC_SCALE_MX &&
           (c->in != QC_TYPE_NONE || ops[c->op].gives == GIVES_CODES || sums_per_host(c));
}

static bool is_flat(const bench_case *c) {
    return case_has_data(c) && !c->columns;
}

static bool is_shaped(const bench_case *c) {
    return case_has_data(c) && c->columns;
}

static bool has_ranks(const bench_case *c) {
    return ops[c->op].sums || case_is_collective(c);
}

static bool has_dynamic_chunk(const bench_case *c) {
    return runs_kernels(c) && c->chunk == CHUNK_DYNAMIC;
}

static bool has_algorithms(const bench_case *c) {
    if (chooses_sum(c) && case_may_sum_hosts(c)) return false;
    return has_own_protocol(c) && qc_has_algorithms(case_collective(c), QC_MAX_RANKS);
}

/* Says whether the case's op has no two-shot algorithm. Such a case's name leaves out
 * `algorithm:auto`, to match older results, in which these ops had only one algorithm. */
static bool lacks_two_shot(const bench_case *c) {
    return !qc_algorithm_runs(QC_ALGORITHM_TWO_SHOT, case_collective(c), QC_MAX_RANKS);
}

static bool has_waiting_threads(const bench_case *c) {
    return has_workers(c) && (case_is_collective(c) || c->workers > 1);
}

static const qc_type named_types[] = {QC_TYPE_NONE, QC_FP32,  QC_FP16,  QC_BF16,
                                      QC_FP64,      QC_INT32, QC_INT64, QC_BYTE};
static const char *const type_words[] = {"codes", "fp32",  "fp16", "bf16", "fp64",
                                         "int32", "int64", "byte", NULL};

axis_info axes[AXIS_COUNT] = {
    [AXIS_OP] = {"op", "The operation", FIELD(op), .words = op_names},
    [AXIS_IMPL] =
        {"impl", "Whose code runs: qcoll's, a baseline, or a kernel of yours, as in ./my_kernel.so",
         FIELD(impl), .words = impl_names},
    [AXIS_IN] = {"in", "The input: already quantized, or its type; from fp64 on, for collectives",
                 FIELD(in), .words = type_words, .types = named_types, .applies = chooses_input,
                 .tags = TAG_INPUT},
    [AXIS_FORMAT] = {"format", "The type of the codes", FIELD(format.codes), .words = qc_code_names,
                     .first_word = QC_FIRST_CODE_TYPE, .applies = case_has_codes,
                     .tags = TAG_FORMAT},
    [AXIS_SCALE] = {"scale", "One fp32 (pt) or one E8M0 byte (mx) per group", FIELD(format.scale),
                    .words = qc_scale_names, .default_text = "pt, but mx for e2m1",
                    .applies = case_has_codes, .tags = TAG_FORMAT},
    [AXIS_GROUP] = {"group", "Elements per scale", FIELD(format.group_elements),
                    .min = QC_MIN_GROUP, .max = QC_MAX_GROUP, .is_power_of_two = true,
                    .default_text = "128 for pt, 32 for mx", .applies = case_has_codes,
                    .tags = TAG_FORMAT},
    [AXIS_MX_RULE] = {"mx-rule", "How the quantizer rounds an mx scale; floor may clip",
                      FIELD(format.mx_rule), .words = qc_mx_rule_names, .quiet = true,
                      .applies = makes_mx_scales, .tags = TAG_FORMAT},
    [AXIS_OUT] = {"out", "The output type", FIELD(out), .words = type_words + 1,
                  .types = named_types + 1, .applies = chooses_output, .tags = TAG_OUTPUT},
    [AXIS_REDUCTION] = {"reduction", "What an all-reduce or a reduce-scatter computes",
                        FIELD(reduction), .words = qc_reduction_names, .quiet = true,
                        .applies = chooses_reduction},
    [AXIS_SUM] = {"sum", "per-host quantizes only each host's sum, which gives other bits",
                  FIELD(sum), .words = qc_sum_names, .quiet = true, .applies = chooses_sum},
    [AXIS_ELEMENTS] = {"elements", "Input elements per rank, or their bytes", FIELD(elements),
                       .max = MAX_ELEMENTS, .applies = is_flat, .tags = TAG_INPUT | TAG_SIZE},
    [AXIS_SHAPE] = {"shape", "The input's shape per rank, in place of elements",
                    .default_text = "none", .applies = is_shaped, .tags = TAG_INPUT | TAG_SIZE},
    [AXIS_SKEW] = {"skew", "Percent by which rank 0's slice exceeds the mean, in an uneven call",
                   FIELD(skew), .max = 100 * (QC_MAX_RANKS - 1), .quiet = true,
                   .applies = has_slices},
    [AXIS_RANKS] = {"ranks", "Ranks; for a kernel, the inputs summed", FIELD(ranks), .min = 1,
                    .max = QC_MAX_RANKS, .applies = has_ranks, .tags = TAG_INPUT},
    [AXIS_WORKERS] = {"workers",
                      "Threads per rank; cores is one per physical core, and all one per CPU",
                      FIELD(workers), .min = 1, .max = QC_MAX_WORKERS, .applies = has_workers},
    [AXIS_ACTIVE_WORKERS] = {"active-workers", "How many of the workers a collective uses",
                             FIELD(active_workers), WORDS("auto"), .min = 1, .max = QC_MAX_WORKERS,
                             .quiet = true, .applies = is_planned, .tags = TAG_TUNING,
                             .resolved_field = "active_workers"},
    [AXIS_CHUNK] = {"chunk",
                    "Elements per message or kernel call; dynamic and upstream are for collectives",
                    FIELD(chunk), WORDS("auto", "dynamic", "upstream"), .min = 1,
                    .max = MAX_ELEMENTS, .applies = runs_kernels, .tags = TAG_TUNING,
                    .resolved_field = "resolved_chunk", .has_suffix = true},
    [AXIS_CHUNKS_PER_WORKER] = {"chunks-per-worker", "What the dynamic chunk rule aims at",
                                FIELD(chunks_per_worker), .min = 1, .max = 1 << 20, .quiet = true,
                                .applies = has_dynamic_chunk, .tags = TAG_TUNING},
    [AXIS_ALGORITHM] = {"algorithm", "How the ranks of a collective share the work and the memory",
                        FIELD(algorithm), .words = qc_algorithm_names,
                        .is_quiet_in = lacks_two_shot, .applies = has_algorithms,
                        .tags = TAG_TUNING, .resolved_field = "resolved_algorithm"},
    [AXIS_PREFETCH] = {"prefetch", "Bytes by which a kernel fetches ahead of itself",
                       FIELD(blocking.prefetch_bytes), WORDS("auto", "off"), .min = QC_MIN_PREFETCH,
                       .max = QC_MAX_PREFETCH, .is_power_of_two = true, .quiet = true,
                       .applies = is_library_kernel, .tags = TAG_TUNING,
                       .resolved_field = "resolved_prefetch", .has_suffix = true},
    [AXIS_BLOCK] = {"block", "Elements whose scales a kernel handles together, at most",
                    FIELD(blocking.block_elements), WORDS("auto"), .min = QC_MIN_BLOCK,
                    .max = QC_MAX_BLOCK, .is_power_of_two = true, .quiet = true,
                    .applies = has_blocks, .tags = TAG_TUNING, .resolved_field = "resolved_block",
                    .has_suffix = true},
    [AXIS_STORE] = {"store", "Which stores bypass the cache: none, the output's, or all",
                    FIELD(store), .words = qc_store_names, .quiet = true, .applies = chooses_store,
                    .tags = TAG_TUNING, .resolved_field = "resolved_store"},
    [AXIS_ZERO_COPY] = {"zero-copy", "Keep the input where peers read it directly",
                        FIELD(zero_copy), WORDS("off", "on"), .quiet = true,
                        .applies = has_own_protocol},
    [AXIS_IN_PLACE] = {"in-place", "The output overwrites the input, which has the same type",
                       FIELD(in_place), WORDS("off", "on"), .quiet = true,
                       .applies = case_sends_data, .tags = TAG_TIMING},
    [AXIS_ISA] = {"isa", "The instruction set", FIELD(isa), .words = qc_isa_names,
                  .applies = runs_kernels, .resolved_field = "resolved_isa"},
    [AXIS_LAUNCH] = {"launch", "What the ranks of a collective are", FIELD(launch),
                     WORDS("threads", "processes", "mpi"), .applies = case_is_collective,
                     .tags = TAG_TIMING},
    [AXIS_PLACE] = {.name = "place", .help = "Which cores the workers run on", .tags = TAG_TIMING},
    [AXIS_MEMORY] = {"memory", "The NUMA node that memory lives on", FIELD(memory),
                     WORDS("local", "reader", "remote", "interleave"), .first_word = MEMORY_LOCAL,
                     .max = 1023, .tags = TAG_TIMING},
    [AXIS_HUGE_PAGES] = {"huge-pages", "Ask for huge pages", FIELD(huge_pages), WORDS("off", "on"),
                         .quiet = true, .tags = TAG_TIMING},
    [AXIS_VALUES] = {"values", "What the input holds; --data sets files", FIELD(values),
                     WORDS("normal", "heavy-tailed", "outliers", "files"), .quiet = true,
                     .applies = case_has_data, .tags = TAG_TIMING},
    [AXIS_CACHE] = {"cache", "Before a call the data is left alone, rewritten, or evicted",
                    FIELD(cache), WORDS("warm", "fresh", "cold"), .quiet = true,
                    .applies = case_has_data, .tags = TAG_TIMING},
    [AXIS_LATE_US] = {"late-us", "Microseconds by which the last rank is late for each call",
                      FIELD(late_us), .max = 10000000, .quiet = true, .applies = case_is_collective,
                      .tags = TAG_TIMING},
    [AXIS_MISALIGN] = {"misalign", "Elements by which buffers are moved off a cache line",
                       FIELD(misalign), .max = 4096, .quiet = true, .applies = case_has_data,
                       .tags = TAG_TIMING},
    [AXIS_SPIN_US] = {"spin-us", "Microseconds for which a waiting thread spins before it sleeps",
                      FIELD(spin_us), WORDS("auto"), .first_word = SPIN_AUTO, .max = 10000000,
                      .quiet = true, .applies = has_waiting_threads, .tags = TAG_TIMING},
};

const char *axis_name(axis which) {
    return axes[which].name;
}

axis axis_find(const char *name) {
    axis which = 0;
    while (which < AXIS_COUNT && (!*name || !same_word(axes[which].name, name)))
        which++;
    return which;
}

int64_t case_axis_number(const bench_case *c, axis which) {
    const void *field = (const char *)c + axes[which].offset;
    switch (axes[which].bytes) {
    case sizeof(bool): return *(const bool *)field;
    case sizeof(int32_t): return *(const int32_t *)field;
    default: return *(const int64_t *)field;
    }
}

void case_set_axis_number(bench_case *c, axis which, int64_t number) {
    void *field = (char *)c + axes[which].offset;
    switch (axes[which].bytes) {
    case sizeof(bool): *(bool *)field = number; break;
    case sizeof(int32_t): *(int32_t *)field = (int32_t)number; break;
    default: *(int64_t *)field = number;
    }
    if (which == AXIS_ELEMENTS) c->columns = 0;
    if (which == AXIS_SCALE) c->pt_asked = number == QC_SCALE_PT;
}

void case_copy_axis(bench_case *to, const bench_case *from, axis which) {
    if (which == AXIS_PLACE) {
        memmove(to->place, from->place, PLACE_BYTES);
    } else if (which == AXIS_SHAPE || which == AXIS_ELEMENTS) {
        to->elements = from->elements;
        to->columns = from->columns;
    } else {
        case_set_axis_number(to, which, case_axis_number(from, which));
    }
}

int case_compare_axis(const bench_case *a, const bench_case *b, axis which) {
    if (which == AXIS_PLACE) return strcmp(a->place, b->place);
    if (which == AXIS_SHAPE && a->elements != b->elements) which = AXIS_ELEMENTS;
    const int64_t left = which == AXIS_SHAPE ? (int64_t)a->columns : case_axis_number(a, which);
    const int64_t right = which == AXIS_SHAPE ? (int64_t)b->columns : case_axis_number(b, which);
    return (left > right) - (left < right);
}

char *axis_allowed(axis which) {
    const axis_info *info = &axes[which];
    if (which == AXIS_SHAPE) return text_printf("sizes with x between them, such as 96x4096");
    if (which == AXIS_PLACE)
        return text_printf("numa, socket, l3, compact, spread, a layout such as (2,8):(8,1), "
                           "or CPU lists such as 0-15|16-31");
    if (which >= AXIS_FIRST_PARAM)
        return text_printf("whole numbers that the kernel declares; --param also takes all");
    char *text = join_words(info->words);
    if (which == AXIS_RANKS) text_append(&text, "sockets, nodes");
    if (which == AXIS_WORKERS) text_append(&text, "cores, all");
    if (info->max)
        text_append(&text, "%s%s%" PRId64 " to %s", *text ? ", or " : "",
                    info->is_power_of_two ? "a power of two from " : "", info->min,
                    show_count((uint64_t)info->max).text);
    if (which == AXIS_ELEMENTS) text_append(&text, ", or a whole number of B, KiB, MiB or GiB");
    return text;
}

static bool refuse_value(axis which, const char *text, problem *why) {
    const char *nearest = nearest_word(axes[which].words, text);
    AUTO_FREE char *allowed = axis_allowed(which);
    problem_set(why, "'%.60s' is not a valid value for %s", text, axes[which].name);
    if (which == AXIS_OUT && strpbrk(text, "./"))
        problem_set(why, "%s (out is a type; -o names the file)", why->text);
    if (nearest) problem_set(why, "%s (did you mean '%s'?)", why->text, nearest);
    return fail(why, "%s; allowed: %s%s", why->text, allowed,
                which == AXIS_IMPL ? ", or the path of a kernel" : "");
}

static int64_t number_of_word(const axis_info *info, int word) {
    return info->types ? (int)info->types[word] : info->first_word + (info->max ? -word : word);
}

bool axis_parse_number(axis which, const char *text, int64_t *number, problem *why) {
    const axis_info *info = &axes[which];
    const int word = word_index(info->words, text);
    bool on;
    if (word >= 0) {
        *number = number_of_word(info, word);
    } else if (info->bytes == sizeof(bool) && parse_switch(text, &on)) {
        *number = on;
    } else if (!info->max || !parse_count(text, number) || *number < info->min ||
               *number > info->max || (info->is_power_of_two && *number & (*number - 1))) {
        return refuse_value(which, text, why);
    }
    return true;
}

/* Parses a --shape value into rows and columns. The last dimension gives the columns, and the
 * product of the others gives the rows, so 2x48x4096 is the same as 96x4096. */
static bool set_shape(bench_case *c, const char *value, problem *why) {
    AUTO_FREE char *copy = text_printf("%s", value);
    int64_t elements = 1, columns = 0;
    bool valid = true;
    for (char *rest = copy; valid && rest;) {
        valid = parse_count(trim(strsep(&rest, "xX")), &columns) &&
                !__builtin_mul_overflow(elements, columns, &elements);
    }
    if (!valid || !columns) return refuse_value(AXIS_SHAPE, value, why);
    if (elements > MAX_ELEMENTS)
        return fail(why, "the shape %.60s is over the limit of %s elements", value,
                    show_count(MAX_ELEMENTS).text);
    c->elements = (size_t)elements;
    c->columns = (size_t)columns;
    return true;
}

/* Stores a --place value in lower case and without spaces. Whether this machine has the CPUs for it
 * is checked later. */
static bool set_place(bench_case *c, const char *value, problem *why) {
    char place[PLACE_BYTES] = "";
    size_t length = 0;
    for (const char *letter = value; *letter; letter++) {
        if (isspace((unsigned char)*letter)) continue;
        if (length == PLACE_BYTES - 1)
            return fail(why, "a place is limited to %d characters", PLACE_BYTES - 1);
        place[length++] = (char)tolower((unsigned char)*letter);
    }
    if (!length || strchr(place, '/')) return refuse_value(AXIS_PLACE, value, why);
    memcpy(c->place, place, PLACE_BYTES);
    return true;
}

bool case_set_axis(bench_case *c, axis which, const char *value, problem *why) {
    if (which == AXIS_SHAPE) return set_shape(c, value, why);
    if (which == AXIS_PLACE) return set_place(c, value, why);
    int64_t number;
    if (!axis_parse_number(which, value, &number, why)) return false;
    case_set_axis_number(c, which, number);
    return true;
}

static const char *word_of(const axis_info *info, int64_t number) {
    for (int i = 0; info->words && info->words[i]; i++)
        if (number == number_of_word(info, i)) return info->words[i];
    return NULL;
}

char *case_axis_text(const bench_case *c, axis which) {
    if (which == AXIS_PLACE) return text_printf("%s", c->place);
    if (which == AXIS_SHAPE) {
        if (!c->columns) return text_printf("%zu", c->elements);
        return text_printf("%zux%zu", c->elements / c->columns, c->columns);
    }
    const int64_t number = case_axis_number(c, which);
    const char *word = word_of(&axes[which], number);
    return word ? text_printf("%s", word) : text_printf("%" PRId64, number);
}

char *case_axis_label(const bench_case *c, axis which) {
    const bool is_size =
        which == AXIS_ELEMENTS || (axes[which].has_suffix && case_axis_number(c, which) > 0);
    if (!is_size) return case_axis_text(c, which);
    return text_printf("%s", show_count((uint64_t)case_axis_number(c, which)).text);
}
