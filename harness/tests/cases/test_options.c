#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/words.h"
#include "cases/axes.h"
#include "cases/options/parse.h"
#include "platform/random.h"

#undef fail /* cmocka has its own */
#include <cmocka.h>

#define FLAGS(...) ((char *[]){"qcoll", "test", __VA_ARGS__, NULL})

static const command test_command = {
    .name = "test",
    .operands = "[CONFIG.ini]",
    .takes = TAKES_AXES | TAKES_CONFIG | TAKES_TIMING,
    .axis_defaults = "out = fp16",
};
static const option other_options[] = {{.name = "budget", .kind = OPTION_NUMBER}, {0}};
static const command other_command = {.takes = TAKES_CONFIG, .options = other_options};
static const command *const commands[] = {&test_command, &other_command, NULL};
static const program test_program = {.commands = commands};

static host_view view;

static void describe_host(const char *description) {
    machine_close((machine *)view.host);
    setenv("HWLOC_SYNTHETIC", description, 1);
    view = (host_view){.host = machine_open(&(problem){""})};
    assert_non_null(view.host);
}

/* Each case's value on one axis, or else the error. */
static void check(const char *config, char **argv, axis which, const char *expected) {
    int argc = 0;
    while (argv[argc])
        argc++;
    request asked;
    case_list list = {0};
    problem why;
    char *found = NULL;
    const saved_config saved = {config, "c.ini"};
    if (!request_parse(&test_program, &test_command, argc, argv, &saved, &asked, &why) ||
        !request_expand(&asked, view, &list, &why))
        found = text_printf("%.*s", (int)strlen(expected), why.text);
    for (size_t i = 0; i < list.count; i++) {
        char *label = case_axis_label(&list.cases[i], which);
        text_append(&found, "%s%s", i ? " " : "", label);
        free(label);
    }
    assert_string_equal(found, expected);
    free(found);
    free(list.cases);
    request_free(&test_command, &asked);
}

static void check_config(const char *config, axis which, const char *expected) {
    check(config, FLAGS("--"), which, expected);
}

static void lists_and_ranges(void **state) {
    (void)state;
    check("", FLAGS("--elements", "1k..4K,3,1024"), AXIS_ELEMENTS, "1K 2K 4K 3");
    check("", FLAGS("--elements=0..6"), AXIS_ELEMENTS, "0 1 2 4 6");
    check("", FLAGS("--ranks", "2..7+2", "--ranks", "9"), AXIS_RANKS, "2 4 6 9");
    check("", FLAGS("--shape", "2x3X8,6x8,3x16"), AXIS_SHAPE, "6x8 3x16");
    check("", FLAGS("--place", "NUMA,(2,4):(8,1),0-3,8|4-7,9,l3,0|1, 0|2,4:1"), AXIS_PLACE,
          "numa (2,4):(8,1) 0-3,8|4-7,9 l3 0|1 0|2 4:1");
}

static void words_follow_the_host(void **state) {
    (void)state;
    const char *sum = "op = all-reduce";
    describe_host("core:12 pu:1");
    check(sum, FLAGS("--workers", "1..all", "--ranks", "2,4"), AXIS_WORKERS, "1 2 4 6 1 2 3");
    check(sum, FLAGS("--workers", "all,4..all", "--ranks", "16"), AXIS_WORKERS, "1 4");
    describe_host("pack:2 group:3 [numa] l3:1 core:43 pu:2");
    check(sum, FLAGS("--ranks", "Sockets,nodes"), AXIS_RANKS, "2 6");
    check(sum, FLAGS("--ranks", "sockets..nodes"), AXIS_RANKS, "2 4 6");
    check(sum, FLAGS("--ranks", "sockets,nodes", "--workers", "cores,all"), AXIS_WORKERS,
          "129 258 43 86");
    check(sum, FLAGS("--workers", "16..cores"), AXIS_WORKERS, "16 32 43 64 128 129");
    check(sum, FLAGS("--workers", "cores", "--place", "0,2,4|6,8,9"), AXIS_WORKERS, "2");
    check(sum, FLAGS("--workers", "all..cores"), 0, "--workers: a range must rise");
    check(sum, FLAGS("--workers", "nodes"), 0, "--workers: 'nodes' is not a valid value");
    view.quota_cpus = 24.5;
    check(sum, FLAGS("--workers", "cores,all"), AXIS_WORKERS, "12 258");
}

static void lists_can_be_cut_to_the_host(void **state) {
    (void)state;
    const char *fit = "op = all-reduce\nfit-host = on\nranks = nodes\nworkers = 8";
    char **places = FLAGS("--place", "numa,socket,l3,compact,spread");
    char **memories = FLAGS("--memory", "local,interleave,remote,reader");
    describe_host("core:2 pu:2");
    check(fit, places, AXIS_PLACE, "numa");
    check(fit, memories, AXIS_MEMORY, "local");
    check_config(fit, AXIS_RANKS, "2");
    check_config(fit, AXIS_WORKERS, "1");
    describe_host("pack:2 [numa] l3:12 core:8 pu:2");
    check(fit, places, AXIS_PLACE, "numa compact spread");
    check(fit, memories, AXIS_MEMORY, "local interleave remote");
}

static void shapes_take_ranges(void **state) {
    (void)state;
    check("", FLAGS("--shape", "1..6x8K"), AXIS_SHAPE, "1x8192 2x8192 4x8192 6x8192");
    check("", FLAGS("--shape", "1 .. 5+2 X 8..16"), AXIS_SHAPE, "1x8 1x16 3x8 3x16 5x8 5x16");
    check("", FLAGS("--shape", "2x1..2x8,3x8"), AXIS_SHAPE, "2x8 4x8 3x8");
    check("", FLAGS("--shape", "8..1x8"), 0, "--shape: '8..1x8' is not a valid shape");
    check("", FLAGS("--shape", "1..x8"), 0, "--shape: '1..x8' is not a valid shape");
    check("", FLAGS("--shape", "1B..2Bx8"), 0, "--shape: '1B..2Bx8' is not a valid shape");
    check("", FLAGS("--shape", "1..1G+1x1..1G+1"), 0, "--shape: a list is limited to 4096");
    check("", FLAGS("--shape", "1..1x1..1x1..1x1..1x1..1x1..1x1..1x1..1x1..1"), 0,
          "--shape: a shape is limited to 8 ranges");
}

static void sizes_in_bytes(void **state) {
    (void)state;
    check("in = bf16", FLAGS("--elements", "7 B,8kb,1 MiB,2gib,9"), AXIS_ELEMENTS,
          "3 4K 512K 1G 9");
    check("in = fp32, codes\nformat = e2m1", FLAGS("--elements", "1KB..2KB"), AXIS_ELEMENTS,
          "256 512 2K 4K");
    check("op = cast", FLAGS("--elements", "4KiB..12KiB+4KiB"), AXIS_ELEMENTS, "1K 2K 3K");
    check("op = all-reduce\nimpl = qcoll, unquantized, mpi", FLAGS("--elements", "1KiB"),
          AXIS_ELEMENTS, "1K 1K 1K");
    check("", FLAGS("--elements", "1K..1MiB"), 0, "--elements: give all of a range in bytes");
    check("", FLAGS("--elements", "12iB"), 0, "--elements: in '12iB': '12i' is not");
    check("", FLAGS("--chunk", "1KiB"), 0, "--chunk: '1KiB' is not");
}

static void layers(void **state) {
    (void)state;
    const char *config = "[a]\n[b]\nshape = 2x64\nranks = 8\n[Global]\nelements = 5\nbudget = 1\n";
    check_config(config, AXIS_ELEMENTS, "5 128");
    check_config(config, AXIS_OUT, "fp16 fp16");
    check(config, FLAGS("--elements", "7"), AXIS_SHAPE, "7 7");
    check(config, FLAGS("--shape", "1x9", "--ranks", "3"), AXIS_SHAPE, "1x9");
}

static void config_lines(void **state) {
    (void)state;
    check_config("[a] ; x\r\n  Op = cast # y\r\n\r\n  ELEMENTS: 1,\r2\n    3", AXIS_ELEMENTS,
                 "1 2 3");
    check_config("op =\xC2\xA0\"cast, copy\"", AXIS_OP, "cast copy");
    check_config("op = cast\nelements =\n1,\n2\n 3", AXIS_ELEMENTS, "1 2 3");
    check_config("elements = \"1, 2,\"\n3", AXIS_ELEMENTS, "1 2 3");
    char *config = text_printf("elements = 1,%5000s22, 333 ; %300s\nop = cast", "", "x");
    check_config(config, AXIS_ELEMENTS, "1 22 333");
    free(config);
}

static void errors_give_the_place(void **state) {
    (void)state;
    check_config("\n[a]\nfromat = int8", 0,
                 "c.ini: line 3: unknown key 'fromat' (did you mean 'format'?)");
    check_config("op = cast\nranks 2\nout = bf16", 0, "c.ini: line 2: expected 'key = value'");
    check_config("op = cast\n[a\nout = bf16", 0, "c.ini: line 2: expected 'key = value'");
    check_config("ranks = 2\nranks = 4", 0, "c.ini: line 2: ranks: set twice");
    check_config("min-time = 2\nMin_Time = 4", 0, "c.ini: line 2: Min_Time: set twice");
    check_config("[a]\n[b]\nrepetitions = 2", 0,
                 "c.ini: line 3: repetitions: it holds for the whole");
    check_config("elements = 1..1G+1", 0, "c.ini: line 1: elements: a list is limited to 4096");
    check_config("elements = 1..1K+1\nchunk = 1..1K+1", 0, "the lists make more than the limit");
    check("", FLAGS("--chunk", "auto..4"), 0, "--chunk: the ends of a range must be numbers");
    check("", FLAGS("--elements", "18446744073709551617"), 0, "--elements: '1844");
    check("", FLAGS("--shape", "4Gx4Gx4G"), 0, "--shape: '4Gx4Gx4G' is not");
}

static void what_follows_from_other_axes(void **state) {
    (void)state;
    check("", FLAGS("--format", "int8,e2m1"), AXIS_GROUP, "128 32");
    check("", FLAGS("--format", "e2m1", "--scale", "pt,mx"), AXIS_SCALE, "pt mx");
    check("", FLAGS("--op", "cast,all-reduce", "--impl", "plain,mpi"), AXIS_IMPL, "plain mpi");
    check("", FLAGS("--op", "cast", "--impl", "mpi"), AXIS_IMPL, "mpi");
    check("op = all-reduce\nimpl = unquantized\ngroup = 32..128", FLAGS("--"), AXIS_IN, "fp16");
    check("", FLAGS("--op", "reduce", "--out", "bf16,fp16"), AXIS_OUT, "fp32");
}

static bench_case random_case(uint64_t *random) {
    static const char *const counts[] = {"1", "32", "64", "2x64", "spread"};
    bench_case c = default_case;
    for (axis which = 0; which < AXIS_COUNT; which++) {
        const char *const *words = axes[which].words;
        size_t word_count = 0;
        while (words && words[word_count])
            word_count++;
        const size_t pick = qc_random_below(random, 2 * word_count + COUNT_OF(counts));
        problem unused; /* a value that does not fit leaves the default */
        case_set_axis(&c, which,
                      pick < 2 * word_count ? words[pick / 2] : counts[pick - 2 * word_count],
                      &unused);
    }
    return c;
}

static bench_case case_of_name(char *name) {
    bench_case c = default_case;
    problem why;
    assert_true(case_set_axis(&c, AXIS_OP, strsep(&name, "/"), &why));
    while (name) {
        char *value = strsep(&name, "/");
        const axis which = axis_find(strsep(&value, ":"));
        assert_true(which < AXIS_COUNT && case_set_axis(&c, which, value, &why));
    }
    case_normalize(&c);
    return c;
}

static void a_name_holds_the_whole_case(void **state) {
    (void)state;
    uint64_t random = 1;
    for (int trial = 0; trial < 20000; trial++) {
        bench_case c = random_case(&random);
        case_normalize(&c);
        bench_case twice = c;
        case_normalize(&twice);
        char *name = case_name(&c), *parts = case_name(&c);
        const bench_case read_back = case_of_name(parts);
        if (case_compare(&c, &twice) || case_compare(&c, &read_back)) fail_msg("%s", name);
        free(name);
        free(parts);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lists_and_ranges),
        cmocka_unit_test(words_follow_the_host),
        cmocka_unit_test(lists_can_be_cut_to_the_host),
        cmocka_unit_test(shapes_take_ranges),
        cmocka_unit_test(sizes_in_bytes),
        cmocka_unit_test(layers),
        cmocka_unit_test(config_lines),
        cmocka_unit_test(errors_give_the_place),
        cmocka_unit_test(what_follows_from_other_axes),
        cmocka_unit_test(a_name_holds_the_whole_case),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
