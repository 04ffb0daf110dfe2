#include <stdlib.h>
#include <string.h>

#include "described.h"

static machine *hosts[MODEL_COUNT];
static const char *const policies[] = {"numa", "socket", "l3", "compact", "spread"};

static void expect_plan(model which, const char *place, int ranks, int workers, bool oversubscribe,
                        const char *expected) {
    placement plan;
    problem why;
    if (!placement_plan(hosts[which], place, ranks, workers, oversubscribe, &plan, &why)) {
        if (*expected != '!' || !strstr(why.text, expected + 1)) fail_msg("%s", why.text);
        return;
    }
    char found[1024] = "";
    for (int rank = 0; rank < ranks; rank++) {
        char *list = number_list_text(&plan.cpus[(ptrdiff_t)rank * workers], workers);
        const size_t used = strlen(found);
        snprintf(found + used, sizeof found - used, "%s%s", rank ? "|" : "", list);
        free(list);
    }
    assert_string_equal(found, expected);
    placement_free(&plan);
}

/* `expected` is CPU lists, or ! and part of the reason for refusing. */
static void expect(model which, const char *place, int ranks, int workers, const char *expected) {
    expect_plan(which, place, ranks, workers, false, expected);
}

static void policies_on_two_sockets(void **state) {
    (void)state;
    expect(XEON, "numa", 2, 4, "0-3|8-11");
    expect(XEON, "NUMA", 4, 2, "0-1|4-5|8-9|12-13");
    expect(XEON, "numa", 3, 1, "0|4|8");
    expect(XEON, "numa", 4, 6, "0-3,16-17|4-7,20-21|8-11,24-25|12-15,28-29");
    expect(XEON, "numa", 1, 17, "0-16");
    expect(XEON, "compact", 2, 3, "0-2|3-5");
    expect(XEON, "spread", 2, 4, "0,8,1,9|2,10,3,11");
    expect(XEON, "numa", 3, 11, "!need 33 CPUs, but only 32");
}

static void policies_on_eight_nodes(void **state) {
    (void)state;
    expect(EPYC, "numa", 2, 1, "0|96");
    expect(EPYC, "numa", 4, 2, "0-1|48-49|96-97|144-145");
    expect(EPYC, "numa", 8, 1, "0|24|48|72|96|120|144|168");
    expect(EPYC, "numa", 10, 1, "0|12|24|48|72|96|108|120|144|168");
    expect(EPYC, "numa", 2, 96, "0-95|96-191");
    expect(EPYC, "socket", 6, 1, "0|32|64|96|128|160");
    expect(EPYC, "l3", 3, 8, "0-7|64-71|128-135");
    expect(EPYC, "spread", 1, 10, "0,96,24,120,48,144,72,168,8,104");
    /* One core short, rank 0 takes a sibling, and pushes no rank across a node's edge. */
    expect(RESERVED, "numa", 8, 24, "1-23,193|24-47|48-71|72-95|96-119|120-143|144-167|168-191");
}

static void policies_on_odd_machines(void **state) {
    (void)state;
    expect(GRAVITON, "numa", 4, 16, "0-15|16-31|32-47|48-63");
    expect(HUGE_HOST, "numa", 4, 2, "0,2|384,386|768,770|1152,1154");
    expect(HYBRID, "numa", 2, 2, "4,6|8,10");
    expect(HYBRID, "numa", 2, 5, "4,6,0-1,5|8,10,2-3,9");
    expect(BINNED, "compact", 1, 8, "0-7");
    expect(SPARSE, "numa", 2, 4, "1,4-5,17|9,14-15,30");
    expect(NO_CPUS, "numa", 2, 4, "0-3|4-7");
    expect(CXL, "numa", 2, 4, "0-3|4-7");
    expect(BARE, "l3", 3, 1, "0|1|2");
}

static void layouts_index_the_allowed_cpus(void **state) {
    (void)state;
    expect(XEON, "(2,4):(8,2)", 2, 3, "0,2,4|8,10,12");
    expect(XEON, "(2,(8,2)):(8,(1,16))", 2, 10, "0-7,16-17|8-15,24-25");
    expect(XEON, "8:4", 2, 2, "0,4|8,12");
    expect(SPARSE, "(2,4):(1,2)", 2, 4, "1,5,14,17|4,9,15,30");
    expect(XEON, "(2,4):(8,2)", 3, 1, "!no place for worker 0 of rank 2");
    expect(XEON, "(2,4):(8,2)", 2, 5, "!no place for worker 4 of rank 0");
    expect(XEON, "(2,4):(32,1)", 2, 1, "!index 32, but only 32 CPUs");
    expect(XEON, "(2,4):(0,1)", 2, 1, "!CPU 0 is used twice");
    expect(XEON, "(2,4):(1", 2, 1, "!column 9");
}

static void lists_are_taken_as_typed(void **state) {
    (void)state;
    expect(XEON, "0-15|16-31", 2, 16, "0-15|16-31");
    expect(XEON, " 7, 3-5 | 9,8,1 | 2", 2, 2, "7,3|9,8");
    expect(HUGE_HOST, "1500-1535|1024-1100", 2, 2, "1500-1501|1024-1025");
    expect(SPARSE, "1|2", 2, 1, "!CPU 2 is not among the allowed ones (1,4-5,9,14-15,17,30)");
    expect(XEON, "0-3|3-6", 2, 4, "!CPU 3 is used twice");
    expect(XEON, "0-3|4", 2, 2, "!rank 1 is too short");
    expect(XEON, "0-3", 2, 2, "!need 2 CPU lists");
    expect(XEON, "3-1", 1, 1, "!runs backwards");
    expect(XEON, "0-3|", 1, 1, "!column 5");
    expect(XEON, "0-99999999999999999999", 1, 1, "!CPU numbers end at");
    expect(XEON, "0-8191|0", 1, 1, "!more than 8192");
    expect(XEON, "nuna", 1, 1, "!is not numa, socket");
}

static void oversubscribing_wraps_round(void **state) {
    (void)state;
    expect_plan(BARE, "numa", 4, 2, true, "0-1|2,0|1-2|0-1");
    expect_plan(BARE, "0|1-2", 3, 3, true, "0,0,0|1-2,1|0,0,0");
    expect_plan(BARE, "(2,2):(2,1)", 2, 2, true, "0-1|2,0");
    expect_plan(XEON, "numa", 2, 2, true, "0-1|8-9");
}

static void all_is_what_keeps_ranks_together(void **state) {
    (void)state;
    assert_int_equal(machine_most_workers(hosts[EPYC], "numa", 2, ALL_CPUS), 192);
    assert_int_equal(machine_most_workers(hosts[RESERVED], "numa", 8, ALL_CPUS), 46);
    assert_int_equal(machine_most_workers(hosts[XEON], "numa", 3, ALL_CPUS), 8);
    assert_int_equal(machine_most_workers(hosts[XEON], "compact", 3, ALL_CPUS), 10);
    assert_int_equal(machine_most_workers(hosts[XEON], "numa", 33, ALL_CPUS), 0);
    assert_int_equal(machine_most_workers(hosts[XEON], "0-4|8-15", 2, ALL_CPUS), 5);
    assert_int_equal(machine_most_workers(hosts[XEON], "(2,7):(8,1)", 2, ALL_CPUS), 7);
    assert_int_equal(machine_most_workers(hosts[XEON], "(2,7):(8,1)", 3, ALL_CPUS), 0);
    assert_int_equal(machine_most_workers(hosts[HUGE_HOST], "numa", 1, ALL_CPUS), 1024);
}

/* No CPU twice, none that is not allowed, and no sibling without its core's first CPU. */
static void check_disjoint(const machine *host, const placement *plan) {
    bool used[QC_MAX_CPUS] = {0};
    for (int i = 0; i < plan->ranks * plan->workers; i++) {
        assert_true(hwloc_bitmap_isset(host->allowed, (unsigned)plan->cpus[i]));
        assert_false(used[plan->cpus[i]]);
        used[plan->cpus[i]] = true;
    }
    for (const cpu_info *cpu = host->cpus + 1; cpu < host->cpus + host->cpu_count; cpu++)
        if (used[cpu->number] && cpu->core == cpu[-1].core) assert_true(used[cpu[-1].number]);
    assert_false(plan->oversubscribed);
}

static void check_together(const machine *host, const placement *plan) {
    for (int i = 1; i < plan->ranks * plan->workers; i++)
        if (i % plan->workers)
            assert_int_equal(find_cpu(host, plan->cpus[i])->domain[DOMAIN_NODE],
                             find_cpu(host, plan->cpus[i - 1])->domain[DOMAIN_NODE]);
}

static void check_plans(const machine *host, const char *place, int ranks) {
    const int all = machine_most_workers(host, place, ranks, ALL_CPUS),
              fit = host->cpu_count / ranks;
    const int counts[] = {1, 2, 3, all / 2, all / 2 + 1, all, fit, fit + 1};
    assert_int_equal(all > 0, fit > 0);
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        if (counts[i] < 1 || counts[i] > 1024) continue;
        placement plan;
        problem why;
        const bool planned = placement_plan(host, place, ranks, counts[i], false, &plan, &why);
        assert_int_equal(planned, counts[i] <= fit);
        if (!planned) continue;
        check_disjoint(host, &plan);
        if (!strcmp(place, "numa") && ranks >= host->node_count && counts[i] <= all)
            check_together(host, &plan);
        placement_free(&plan);
    }
}

static void no_core_is_used_twice(void **state) {
    (void)state;
    static const int ranks[] = {1, 2, 3, 4, 5, 7, 8, 12, 16, 25, 64};
    for (int which = 0; which < MODEL_COUNT; which++)
        for (size_t p = 0; p < COUNT_OF(policies); p++)
            for (size_t i = 0; i < COUNT_OF(ranks); i++)
                check_plans(hosts[which], policies[p], ranks[i]);
}

static int open_all(void **state) {
    (void)state;
    for (int which = 0; which < MODEL_COUNT; which++)
        hosts[which] = open_model((model)which);
    return 0;
}

static int close_all(void **state) {
    (void)state;
    for (int which = 0; which < MODEL_COUNT; which++)
        machine_close(hosts[which]);
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(policies_on_two_sockets),
        cmocka_unit_test(policies_on_eight_nodes),
        cmocka_unit_test(policies_on_odd_machines),
        cmocka_unit_test(layouts_index_the_allowed_cpus),
        cmocka_unit_test(lists_are_taken_as_typed),
        cmocka_unit_test(oversubscribing_wraps_round),
        cmocka_unit_test(all_is_what_keeps_ranks_together),
        cmocka_unit_test(no_core_is_used_twice),
    };
    return cmocka_run_group_tests(tests, open_all, close_all);
}
