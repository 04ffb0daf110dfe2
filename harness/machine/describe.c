#include "machine/describe.h"

#include <sys/utsname.h>

#include "base/json.h"
#include "base/words.h"
#include "platform/cpu.h"

static int count_of(const machine *host, hwloc_obj_type_t type) {
    return hwloc_get_nbobjs_by_type(host->topology, type);
}

const char *machine_cpu_name(const machine *host) {
    if (!host->described) return qc_cpu_info()->name;
    hwloc_obj_t socket = hwloc_get_obj_by_type(host->topology, HWLOC_OBJ_PACKAGE, 0);
    const char *model = socket ? hwloc_obj_get_info_by_name(socket, "CPUModel") : NULL;
    return model ? model : "unknown CPU";
}

char *machine_summary(const machine *host) {
    const int cpus = count_of(host, HWLOC_OBJ_PU), caches = count_of(host, HWLOC_OBJ_L3CACHE);
    const int sockets = count_of(host, HWLOC_OBJ_PACKAGE) ? count_of(host, HWLOC_OBJ_PACKAGE) : 1;
    const int cores = count_of(host, HWLOC_OBJ_CORE) ? count_of(host, HWLOC_OBJ_CORE) : cpus;
    return text_printf("%d socket%s, %d NUMA node%s, %d L3 cache%s, %d core%s, %d CPU%s", sockets,
                       plural(sockets), host->node_count, plural(host->node_count), caches,
                       plural(caches), cores, plural(cores), cpus, plural(cpus));
}

bool machine_has_smt(const machine *host) {
    const int cores = count_of(host, HWLOC_OBJ_CORE);
    return cores > 0 && cores < count_of(host, HWLOC_OBJ_PU);
}

char *machine_cpus_text(const machine *host, cpu_test_fn *is_listed, int argument) {
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    FOR_EACH (cpu, host->cpus, host->cpu_count)
        if (!is_listed || is_listed(cpu, argument)) hwloc_bitmap_set(cpus, (unsigned)cpu->number);
    const size_t size = (size_t)hwloc_bitmap_list_snprintf(NULL, 0, cpus) + 1;
    char *text = allocate(size, 1);
    hwloc_bitmap_list_snprintf(text, size, cpus);
    hwloc_bitmap_free(cpus);
    return text;
}

static void add_text(json_object *object, const char *key, const char *text) {
    put_text(object, key, *text ? text : "unknown");
}

/* Lists the data caches of the first allowed CPU, from L1 outwards. */
static json_object *list_caches(const machine *host) {
    json_object *caches = json_object_new_array();
    hwloc_obj_t at = hwloc_get_pu_obj_by_os_index(host->topology, (unsigned)host->cpus[0].number);
    for (; at; at = at->parent) {
        if (!hwloc_obj_type_is_dcache(at->type)) continue;
        json_object *cache = append_object(caches);
        add_text(cache, "type", at->attr->cache.type == HWLOC_OBJ_CACHE_DATA ? "Data" : "Unified");
        put_count(cache, "level", at->attr->cache.depth);
        put_count(cache, "size", at->attr->cache.size);
        put_count(cache, "num_sharing", hwloc_bitmap_weight(at->cpuset));
    }
    return caches;
}

static hwloc_obj_t first_cache(const machine *host, int level) {
    static const hwloc_obj_type_t types[CACHE_LEVELS] = {HWLOC_OBJ_L1CACHE, HWLOC_OBJ_L2CACHE,
                                                         HWLOC_OBJ_L3CACHE, HWLOC_OBJ_L4CACHE};
    return hwloc_get_obj_by_type(host->topology, types[level - 1], 0);
}

static int count_of_size(hwloc_obj_t from, uint64_t bytes) {
    int count = 0;
    for (hwloc_obj_t cache = from; cache; cache = cache->next_cousin)
        count += cache->attr->cache.size == bytes;
    return count;
}

char *machine_caches_text(const machine *host, int level) {
    hwloc_obj_t first = first_cache(host, level);
    if (!first) return NULL;
    char *text =
        text_printf("L%d%-8s", level, first->attr->cache.type == HWLOC_OBJ_CACHE_DATA ? "d" : "");
    for (hwloc_obj_t cache = first; cache; cache = cache->next_cousin) {
        const uint64_t bytes = cache->attr->cache.size;
        const int count = count_of_size(first, bytes);
        if (count_of_size(cache, bytes) == count) /* this is the first cache of its size */
            text_append(&text, "%s%d x %s", cache == first ? "" : " + ", count,
                        show_bytes((double)bytes).text);
    }
    return text;
}

size_t machine_cache_bytes(const machine *host, const int *cpus, int count, int level) {
    size_t bytes = 0;
    for (hwloc_obj_t cache = first_cache(host, level); cache; cache = cache->next_cousin) {
        bool used = false;
        for (int i = 0; !used && i < count; i++)
            used = cpus[i] >= 0 && hwloc_bitmap_isset(cache->cpuset, (unsigned)cpus[i]);
        if (used) bytes += cache->attr->cache.size;
    }
    return bytes;
}

int machine_cache_level(const machine *host, const int *cpus, int count, size_t bytes) {
    bool known = false;
    for (int level = 1; level <= CACHE_LEVELS; level++) {
        const size_t room = machine_cache_bytes(host, cpus, count, level);
        if (room && room >= bytes) return level;
        known |= room != 0;
    }
    return known ? 0 : -1;
}

static void describe_load(const machine *host, const conditions *now, json_object *context) {
    json_object *averages = list_under(context, "load_avg");
    for (size_t i = 0; i < COUNT_OF(now->load_average); i++)
        json_object_array_add(averages, new_number(now->load_average[i]));
    const cpu_load *load = load_at_start(host);
    AUTO_FREE char *warning = load_warning(host, load);
    put_number(context, "busy_cpus", round(100 * load->busy_cpus) / 100);
    if (!isnan(load->busy_cpus)) put_flag(context, "busy_host", warning != NULL);
    put_number(context, "quota_cpus", now->quota_cpus);
}

/* Records how many cores there are in a NUMA node, in a socket, of the fastest kind, and in all. A
 * plot of speed against the number of cores often bends at these counts. */
static void describe_cores(const machine *host, json_object *cores) {
    const machine_counts counts = machine_count(host);
    put_count(cores, "node", (uint64_t)counts.node_cores);
    put_count(cores, "socket", (uint64_t)counts.socket_cores);
    put_count(cores, "fast", (uint64_t)counts.fast_cores);
    put_count(cores, "all", (uint64_t)counts.cores);
}

void machine_describe(const machine *host, json_object *context) {
    conditions now = {0};
    struct utsname system = {0};
    if (!host->described) {
        now = conditions_read(host, "");
        uname(&system);
    }
    put_count(context, "num_cpus", count_of(host, HWLOC_OBJ_PU));
    put_count(context, "mhz_per_cpu", (uint64_t)(now.mhz + 0.5));
    put_value(context, "caches", list_caches(host));
    add_text(context, "cpu", machine_cpu_name(host));
    AUTO_FREE char *summary = machine_summary(host);
    AUTO_FREE char *allowed = machine_cpus_text(host, NULL, 0);
    add_text(context, "topology", summary);
    add_text(context, "allowed_cpus", allowed);
    describe_cores(host, put_object(context, "allowed_cores"));
    add_text(context, "os_kernel", system.release);
    add_text(context, "governor", now.governor);
    add_text(context, "huge_page_mode", now.huge_page_mode);
    if (!host->described) describe_load(host, &now, context);
}

char *quota_warning(const machine *host, const conditions *now) {
    if (now->quota_cpus >= host->cpu_count) return NULL;
    return text_printf("a cgroup CPU quota gives the time of %.3g CPUs to the %d allowed: rows "
                       "with more threads than that are throttled, and count as sharing CPUs",
                       now->quota_cpus, host->cpu_count);
}

void machine_warn(const machine *host) {
    if (host->described) return;
    const conditions now = conditions_read(host, "");
    AUTO_FREE char *quota = quota_warning(host, &now);
    AUTO_FREE char *load = load_warning(host, load_at_start(host));
    if (quota) say("warning: %s", quota);
    if (load) say("warning: the host is busy: %s; stop them, or avoid them with taskset", load);
}
