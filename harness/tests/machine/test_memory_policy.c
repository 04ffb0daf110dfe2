#include <stdlib.h>
#include <string.h>

#include "described.h"

/* `expected` is each rank's nodes, or ! and part of the reason why the policy cannot apply. */
static void expect(model which, const char *place, int ranks, int workers, int memory,
                   const char *expected) {
    machine *host = open_model(which);
    placement plan;
    problem why = {""};
    assert_true(placement_plan(host, place, ranks, workers, false, &plan, &why));
    char found[256] = "";
    node_set nodes;
    for (int rank = 0; rank < ranks && placement_nodes(host, &plan, rank, memory, &nodes, &why);
         rank++) {
        char *list = number_list_text(nodes.nodes, nodes.count);
        const size_t used = strlen(found);
        snprintf(found + used, sizeof found - used, "%s%s", rank ? "|" : "", list);
        free(list);
    }
    if (*expected != '!')
        assert_string_equal(*why.text ? why.text : found, expected);
    else if (!strstr(why.text, expected + 1))
        fail_msg("got '%s', and the reason '%s'", found, why.text);
    placement_free(&plan);
    machine_close(host);
}

static void on_regular_machines(void **state) {
    (void)state;
    expect(XEON, "numa", 4, 2, MEMORY_LOCAL, "0|0|1|1");
    expect(XEON, "numa", 4, 2, MEMORY_READER, "1|1|0|0");
    expect(XEON, "compact", 2, 2, MEMORY_READER, "0|0");
    expect(XEON, "compact", 2, 2, MEMORY_REMOTE, "1|1");
    expect(XEON, "numa", 2, 2, MEMORY_INTERLEAVE, "0-1|0-1");
    expect(XEON, "numa", 2, 2, 1, "1|1");
    expect(XEON, "spread", 2, 2, MEMORY_LOCAL, "0-1|0-1");
    expect(EPYC, "numa", 2, 25, MEMORY_LOCAL, "0-1|4-5");
    expect(EPYC, "numa", 4, 1, MEMORY_READER, "2,4,6|0,4,6|0,2,6|0,2,4");
    expect(EPYC, "numa", 8, 1, MEMORY_REMOTE, "4|5|6|7|0|1|2|3");
}

static void policies_that_cannot_apply(void **state) {
    (void)state;
    expect(GRAVITON, "numa", 2, 1, MEMORY_REMOTE, "!needs a second NUMA node");
    expect(XEON, "spread", 1, 2, MEMORY_REMOTE, "!workers on every node");
    expect(XEON, "numa", 1, 1, MEMORY_READER, "!needs a second rank");
    expect(NODE_GAPS, "numa", 1, 1, 1, "!node 1 does not exist (usable nodes: 0,8,250,255)");
    expect(NO_MEMORY, "numa", 1, 1, 1, "!node 1 has no memory");
    expect(MEMS, "numa", 1, 1, 0, "!node 0 is outside the cpuset");
}

static void nodes_without_cpus_are_used_only_by_number(void **state) {
    (void)state;
    expect(CXL, "numa", 2, 1, MEMORY_LOCAL, "0|2");
    expect(CXL, "numa", 2, 1, MEMORY_REMOTE, "2|0");
    expect(CXL, "numa", 2, 1, 3, "3|3");
    expect(NO_CPUS, "numa", 2, 1, MEMORY_INTERLEAVE, "0-1|0-1");
    expect(NO_CPUS, "numa", 2, 1, 2, "2|2");
}

static void cores_without_memory_use_the_nearest(void **state) {
    (void)state;
    expect(NO_MEMORY, "numa", 4, 1, MEMORY_LOCAL, "0|0|2|2");
    expect(NO_MEMORY, "numa", 4, 1, MEMORY_REMOTE, "2|2|0|0");
    expect(NO_MEMORY, "numa", 1, 1, MEMORY_INTERLEAVE, "0,2");
    expect(MEMS, "numa", 2, 1, MEMORY_LOCAL, "1|1");
}

static void node_numbers_and_distances_are_the_systems(void **state) {
    (void)state;
    expect(NODE_GAPS, "numa", 4, 1, MEMORY_LOCAL, "0|8|250|255");
    expect(NODE_GAPS, "numa", 4, 1, MEMORY_REMOTE, "8|0|255|250");
    expect(NODE_GAPS, "numa", 1, 1, 250, "250");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(on_regular_machines),
        cmocka_unit_test(policies_that_cannot_apply),
        cmocka_unit_test(nodes_without_cpus_are_used_only_by_number),
        cmocka_unit_test(cores_without_memory_use_the_nearest),
        cmocka_unit_test(node_numbers_and_distances_are_the_systems),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
