#include "described.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define XEON_TEXT "pack:2 numa:1 l3:1 core:8 pu:2(indexes=2*16:1*2)"
#define EPYC_TEXT "pack:2 numa:4 l3:3 core:8 pu:2(indexes=2*192:1*2)"

static const char *const descriptions[MODEL_COUNT] = {
    [XEON] = XEON_TEXT,
    [EPYC] = EPYC_TEXT,
    [GRAVITON] = "pack:1 numa:1 l3:1 l2:64 core:1 pu:1",
    [HUGE_HOST] = "pack:8 numa:2 l3:1 core:48 pu:2",
    [HYBRID] = "pack:1 l3:1 core:8 pu:2(indexes=0,12,1,13,2,14,3,15,4,5,6,7,8,9,10,11)",
    [BINNED] = "pack:1 l3:1 core:8 pu:1",
    [SPARSE] = XEON_TEXT,
    [RESERVED] = EPYC_TEXT,
    [CXL] = "pack:2 [numa] [numa] core:4 pu:1",
    [NO_CPUS] = "pack:3 numa:1 core:4 pu:1",
    [NO_MEMORY] = "pack:2 numa:2 core:2 pu:1",
    [MEMS] = XEON_TEXT,
    [NODE_GAPS] = "pack:4 numa:1(indexes=0,8,250,255) core:2 pu:1",
    [BARE] = "pu:3",
};

/* Valid until the next call. */
static hwloc_bitmap_t set_of(const char *list) {
    static hwloc_bitmap_t set;
    if (!set) set = hwloc_bitmap_alloc();
    assert_int_equal(hwloc_bitmap_list_sscanf(set, list), 0);
    return set;
}

static void add_kind(hwloc_topology_t topology, const char *cpus, int efficiency, char *mhz) {
    struct hwloc_info_s info = {"FrequencyMaxMHz", mhz};
#if HWLOC_API_VERSION >= 0x30000
    struct hwloc_infos_s infos = {.array = &info, .count = 1};
    assert_int_equal(hwloc_cpukinds_register(topology, set_of(cpus), efficiency, &infos, 0), 0);
#else
    assert_int_equal(hwloc_cpukinds_register(topology, set_of(cpus), efficiency, 1, &info, 0), 0);
#endif
}

static hwloc_obj_t node_at(hwloc_topology_t topology, unsigned index) {
    return hwloc_get_obj_by_type(topology, HWLOC_OBJ_NUMANODE, index);
}

static void add_distances(hwloc_topology_t topology) {
    hwloc_uint64_t values[] = {10, 40, 20, 20, 40, 10, 20, 20, 20, 20, 10, 40, 20, 20, 40, 10};
    hwloc_obj_t nodes[4];
    for (unsigned i = 0; i < 4; i++)
        nodes[i] = node_at(topology, i);
    const unsigned long kind = HWLOC_DISTANCES_KIND_FROM_OS | HWLOC_DISTANCES_KIND_MEANS_LATENCY;
#if HWLOC_API_VERSION < 0x20500
    assert_int_equal(hwloc_distances_add(topology, 4, nodes, values, kind, 0), 0);
#else
    void *table = hwloc_distances_add_create(topology, "NUMALatency", kind, 0);
    assert_int_equal(hwloc_distances_add_values(topology, table, 4, nodes, values, 0), 0);
    assert_int_equal(hwloc_distances_add_commit(topology, table, 0), 0);
#endif
}

static void allow(hwloc_topology_t topology, hwloc_cpuset_t cpus, hwloc_nodeset_t nodes) {
    assert_int_equal(hwloc_topology_allow(topology, cpus, nodes, HWLOC_ALLOW_FLAG_CUSTOM), 0);
}

static void adjust(hwloc_topology_t topology, model which) {
    switch (which) {
    case HYBRID:
        assert_int_equal(hwloc_topology_restrict(topology, set_of("0-11"), 0), 0);
        add_kind(topology, "0-3", 0, "3000");
        add_kind(topology, "4-11", 1, "5000");
        break;
    case BINNED:
        add_kind(topology, "0-5", 0, "3800");
        add_kind(topology, "6-7", 1, "4000");
        break;
    case SPARSE: allow(topology, set_of("1,4-5,9,14-15,17,30"), NULL); break;
    case RESERVED: allow(topology, set_of("1-191,193-383"), NULL); break;
    case MEMS: allow(topology, NULL, set_of("1")); break;
    case NO_CPUS: assert_int_equal(hwloc_topology_restrict(topology, set_of("0-7"), 0), 0); break;
    case NO_MEMORY:
        node_at(topology, 1)->attr->numanode.local_memory = 0;
        node_at(topology, 3)->attr->numanode.local_memory = 0;
        break;
    case NODE_GAPS: add_distances(topology); break;
    default: break;
    }
}

machine *open_model(model which) {
    unsetenv("HWLOC_SYNTHETIC");
    unsetenv("HWLOC_THISSYSTEM");
    hwloc_topology_t topology;
    hwloc_topology_init(&topology);
    hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    assert_int_equal(hwloc_topology_set_synthetic(topology, descriptions[which]), 0);
    assert_int_equal(hwloc_topology_load(topology), 0);
    adjust(topology, which);

    const int file = memfd_create("machine.xml", 0);
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    assert_int_equal(hwloc_topology_export_xml(topology, path, 0), 0);
    hwloc_topology_destroy(topology);
    setenv("HWLOC_XMLFILE", path, 1);
    problem why;
    machine *host = machine_open(&why);
    close(file);
    if (!host) fail_msg("%s", why.text);
    assert_true(machine_is_described(host));
    return host;
}
