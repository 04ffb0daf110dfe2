#include "machine/topology.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Default distances between NUMA nodes, for firmware that reports none. As in ACPI, 10 is local. */
enum { DISTANCE_LOCAL = 10, DISTANCE_IN_SOCKET = 12, DISTANCE_FAR = 20 };

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

/* Returns the major version in an XML topology's header, or 0 if it has none. */
static long xml_version(const char *path) {
    static const char opening[] = "<topology version=\"";
    const file_start start = read_start("%s", path);
    const char *tag = strstr(start.text, opening);
    return tag ? strtol(tag + sizeof opening - 1, NULL, 10) : 0;
}

static bool refuse_xml(const char *path, problem *why) {
    const long version = xml_version(path), known = (long)hwloc_get_api_version() >> 16;
    if (version <= known)
        return fail(why, "HWLOC_XMLFILE: %s is not a topology from `lstopo FILE.xml`", path);
    return fail(why,
                "HWLOC_XMLFILE: %s has XML version %ld, which is newer than this hwloc reads; "
                "export it with `lstopo --export-xml-flags v%ld FILE.xml`",
                path, version, known);
}

/* Loads the topology. HWLOC_SYNTHETIC and HWLOC_XMLFILE are handled here and not left to hwloc,
 * which would silently fall back to the real machine if their value were invalid. */
static bool load_topology(machine *host, problem *why) {
    const char *synthetic = variable("HWLOC_SYNTHETIC"), *xml = variable("HWLOC_XMLFILE");
    hwloc_topology_t topology = host->topology;
    unsigned long flags = HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED;
#if HWLOC_API_VERSION >= 0x20500
    /* Without this flag, which is new in 2.5, hwloc briefly pins the thread to other CPUs. */
    flags |= HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING;
#endif
    hwloc_topology_set_flags(topology, flags);
    if (synthetic) {
        if (hwloc_topology_set_synthetic(topology, synthetic) || hwloc_topology_load(topology))
            return fail(why,
                        "HWLOC_SYNTHETIC: '%.200s' does not describe a machine, as "
                        "'pack:2 numa:1 l3:1 core:16 pu:2' does",
                        synthetic);
    } else if (xml) {
        if (strcmp(xml, "-") != 0 && access(xml, R_OK))
            return fail(why, "HWLOC_XMLFILE: cannot read %s: %s", xml, strerror(errno));
        if (hwloc_topology_set_xml(topology, xml) || hwloc_topology_load(topology))
            return refuse_xml(xml, why);
    } else if (hwloc_topology_load(topology)) {
        return fail(why, "cannot read this machine's topology: %s", strerror(errno));
    }
    host->described = synthetic || !hwloc_topology_is_thissystem(topology);
    return true;
}

static bool read_allowed(machine *host, problem *why) {
    hwloc_const_cpuset_t cpuset = hwloc_topology_get_allowed_cpuset(host->topology);
    host->allowed = hwloc_bitmap_alloc_full();
    if (!host->described && hwloc_get_cpubind(host->topology, host->allowed, HWLOC_CPUBIND_THREAD))
        hwloc_bitmap_fill(host->allowed);
    hwloc_bitmap_and(host->allowed, host->allowed, cpuset);
    return !hwloc_bitmap_iszero(host->allowed) || fail(why, "the machine has no allowed CPU");
}

static int ancestor_index(const machine *host, hwloc_obj_t object, hwloc_obj_type_t type,
                          int otherwise) {
    hwloc_obj_t ancestor = hwloc_get_ancestor_obj_by_type(host->topology, type, object);
    return ancestor ? (int)ancestor->logical_index : otherwise;
}

/* Returns a CPU's NUMA node. If the CPU has several local nodes, returns the first, since hwloc
 * lists ordinary memory before HBM and CXL. */
static int home_node(hwloc_obj_t pu) {
    hwloc_obj_t object = pu;
    while (object && !object->memory_arity)
        object = object->parent;
    while (object && object->type != HWLOC_OBJ_NUMANODE)
        object = object->memory_first_child;
    return object ? (int)object->logical_index : NO_NODE;
}

static bool read_nodes(machine *host, problem *why) {
    hwloc_const_nodeset_t allowed = hwloc_topology_get_allowed_nodeset(host->topology);
    host->node_count = hwloc_get_nbobjs_by_type(host->topology, HWLOC_OBJ_NUMANODE);
    if (host->node_count > MACHINE_MAX_NODES)
        return fail(why, "the machine has more than %d NUMA nodes", MACHINE_MAX_NODES);
    host->nodes = allocate((size_t)host->node_count, sizeof *host->nodes);
    const bool sizes_known = hwloc_get_root_obj(host->topology)->total_memory > 0;
    for (int i = 0; i < host->node_count; i++) {
        hwloc_obj_t node = hwloc_get_obj_by_type(host->topology, HWLOC_OBJ_NUMANODE, (unsigned)i);
        if (node->os_index >= MACHINE_MAX_NODES)
            return fail(why, "NUMA node %u is past the limit of %d", node->os_index,
                        MACHINE_MAX_NODES - 1);
        const uint64_t bytes = node->attr->numanode.local_memory;
        host->nodes[i] = (node_info){
            .number = (int)node->os_index,
            .socket = ancestor_index(host, node, HWLOC_OBJ_PACKAGE, -1),
            .bytes = bytes,
            .usable = hwloc_bitmap_isset(allowed, node->os_index) && (bytes || !sizes_known),
        };
    }
    return true;
}

static void read_distances(machine *host) {
    const int count = host->node_count;
    host->distances = allocate((size_t)count * (size_t)count, sizeof *host->distances);
    for (int from = 0; from < count; from++)
        for (int to = 0; to < count; to++) {
            const bool in_socket = host->nodes[from].socket == host->nodes[to].socket;
            host->distances[from * count + to] = from == to  ? DISTANCE_LOCAL
                                                 : in_socket ? DISTANCE_IN_SOCKET
                                                             : DISTANCE_FAR;
        }

    struct hwloc_distances_s *table;
    unsigned found = 1;
    if (hwloc_distances_get_by_type(host->topology, HWLOC_OBJ_NUMANODE, &found, &table,
                                    HWLOC_DISTANCES_KIND_MEANS_LATENCY, 0) ||
        !found)
        return;
    for (unsigned i = 0; i < table->nbobjs * table->nbobjs; i++) {
        hwloc_obj_t from = table->objs[i / table->nbobjs], to = table->objs[i % table->nbobjs];
        host->distances[from->logical_index * (unsigned)count + to->logical_index] =
            (int)(table->values[i] & UINT16_MAX);
    }
    host->has_distances = true;
    hwloc_distances_release(host->topology, table);
}

typedef struct core_kind {
    int efficiency; /* negative if hwloc cannot rank the kinds */
    unsigned info_count;
    struct hwloc_info_s *infos;
} core_kind;

static core_kind read_kind(const machine *host, int index) {
    core_kind kind = {.efficiency = -1};
#if HWLOC_API_VERSION >= 0x30000
    struct hwloc_infos_s *infos;
    if (!hwloc_cpukinds_get_info(host->topology, (unsigned)index, NULL, &kind.efficiency, &infos,
                                 0))
        kind = (core_kind){kind.efficiency, infos->count, infos->array};
#else
    hwloc_cpukinds_get_info(host->topology, (unsigned)index, NULL, &kind.efficiency,
                            &kind.info_count, &kind.infos, 0);
#endif
    return kind;
}

static const char *kind_info(const machine *host, int index, const char *name) {
    const core_kind kind = read_kind(host, index);
    for (unsigned i = 0; i < kind.info_count; i++)
        if (!strcmp(kind.infos[i].name, name)) return kind.infos[i].value;
    return NULL;
}

/* Returns whether two of hwloc's kinds of core should count as one. Servers have identical cores
 * whose top frequencies differ a little, and hwloc makes a kind of each frequency. */
static bool kinds_are_alike(const machine *host, int slower, int faster) {
    const char *types[] = {kind_info(host, slower, "CoreType"),
                           kind_info(host, faster, "CoreType")};
    if (types[0] && types[1]) return !strcmp(types[0], types[1]);
    const char *key =
        kind_info(host, slower, "LinuxCapacity") ? "LinuxCapacity" : "FrequencyMaxMHz";
    const char *low = kind_info(host, slower, key), *high = kind_info(host, faster, key);
    return low && high && strtod(low, NULL) >= 0.85 * strtod(high, NULL);
}

/* Returns how many kinds of core are faster than this CPU's. hwloc numbers the kinds from the
 * slowest, if it can rank them. */
static int slowness(const machine *host, hwloc_obj_t pu) {
    const int kind = hwloc_cpukinds_get_by_cpuset(host->topology, pu->cpuset, 0);
    if (kind < 0 || read_kind(host, kind).efficiency < 0) return 0;
    int steps = 0;
    for (int faster = kind + 1; faster < hwloc_cpukinds_get_nr(host->topology, 0); faster++)
        steps += !kinds_are_alike(host, faster - 1, faster);
    return steps;
}

static void grade_siblings(machine *host) {
    for (int i = 0, sibling = 0; i < host->cpu_count; i++) {
        cpu_info *cpu = &host->cpus[i];
        sibling = i && cpu->core == cpu[-1].core ? sibling + 1 : 0;
        host->core_count += !sibling;
        cpu->grade += sibling * host->speeds;
        if (cpu->grade >= host->grades) host->grades = cpu->grade + 1;
    }
}

static void read_cpus(machine *host) {
    const int pus = hwloc_get_nbobjs_by_type(host->topology, HWLOC_OBJ_PU);
    host->cpus = allocate((size_t)pus, sizeof *host->cpus);
    for (int i = 0; i < pus; i++) {
        hwloc_obj_t pu = hwloc_get_obj_by_type(host->topology, HWLOC_OBJ_PU, (unsigned)i);
        const int node = home_node(pu), socket = ancestor_index(host, pu, HWLOC_OBJ_PACKAGE, 0);
        if (node != NO_NODE) host->nodes[node].has_cpus = true;
        if (!hwloc_bitmap_isset(host->allowed, pu->os_index)) continue;
        const int home = node == NO_NODE ? NO_NODE - socket : node;
        const int slow = slowness(host, pu);
        if (slow >= host->speeds) host->speeds = slow + 1;
        host->cpus[host->cpu_count++] = (cpu_info){
            .number = (int)pu->os_index,
            .core = ancestor_index(host, pu, HWLOC_OBJ_CORE, pus + i),
            .domain = {[DOMAIN_SOCKET] = socket,
                       [DOMAIN_NODE] = home,
                       [DOMAIN_L3] = ancestor_index(host, pu, HWLOC_OBJ_L3CACHE, 2 * pus + home)},
            .grade = slow,
        };
    }
    grade_siblings(host);
}

machine *machine_open(problem *why) {
    machine *host = allocate(1, sizeof *host);
    if (hwloc_topology_init(&host->topology)) {
        problem_set(why, "cannot start hwloc: %s", strerror(errno));
        free(host);
        return NULL;
    }
    if (!load_topology(host, why) || !read_allowed(host, why) || !read_nodes(host, why)) {
        machine_close(host);
        return NULL;
    }
    read_distances(host);
    read_cpus(host);
    return host;
}

void machine_close(machine *host) {
    if (!host) return;
    hwloc_topology_destroy(host->topology);
    hwloc_bitmap_free(host->allowed);
    free(host->cpus);
    free(host->nodes);
    free(host->distances);
    free(host);
}

bool machine_is_described(const machine *host) {
    return host->described;
}

const cpu_info *find_cpu(const machine *host, int number) {
    for (int i = 0; i < host->cpu_count; i++)
        if (host->cpus[i].number == number) return &host->cpus[i];
    return NULL;
}

bool machine_pin(const machine *host, int cpu) {
    if (host->described || !find_cpu(host, cpu)) return false;
    hwloc_obj_t pu = hwloc_get_pu_obj_by_os_index(host->topology, (unsigned)cpu);
    return !hwloc_set_cpubind(host->topology, pu->cpuset, HWLOC_CPUBIND_THREAD);
}

void machine_unpin(const machine *host) {
    if (!host->described) hwloc_set_cpubind(host->topology, host->allowed, HWLOC_CPUBIND_THREAD);
}

int machine_current_cpu(const machine *host) {
    return host->described ? -1 : sched_getcpu();
}
