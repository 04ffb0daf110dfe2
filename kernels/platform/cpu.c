#include "platform/cpu.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "platform/sizes.h"
#include "platform/sysfs.h"

static qc_cpu this_cpu;
static qc_l3_map this_l3_map;

#ifdef __x86_64__
static void read_name(char *name, size_t size) {
    unsigned brand[13] = {0}, version = 0, unused;
    for (size_t i = 0; i < 3; i++) {
        unsigned *words = brand + 4 * i;
        __get_cpuid(0x80000002 + (unsigned)i, words, words + 1, words + 2, words + 3);
    }
    __get_cpuid(1, &version, &unused, &unused, &unused);
    const char *text = (const char *)brand + strspn((const char *)brand, " ");
    int length = (int)strlen(text);
    while (length && text[length - 1] == ' ')
        length--;
    snprintf(name, size, "%.*s (family %u model %u)", length, text,
             (version >> 8 & 15) + (version >> 20 & 255),
             (version >> 4 & 15) | (version >> 12 & 0xF0));
}
#else
static void read_name(char *name, size_t size) {
    uint64_t id = 0;
    qc_read_number(&id, "", "/sys/devices/system/cpu/cpu0/regs/identification/midr_el1");
    snprintf(name, size, "Arm implementer 0x%02x part 0x%03x", (unsigned)(id >> 24 & 255),
             (unsigned)(id >> 4 & 0xFFF));
}
#endif

static bool read_cache(const char *root, int cpu, int index, const char *fact, uint64_t *value) {
    return qc_read_number(value, "", "%s/sys/devices/system/cpu/cpu%d/cache/index%d/%s", root, cpu,
                          index, fact);
}

static bool read_level(const char *root, int cpu, unsigned level, const char *fact,
                       uint64_t *value) {
    uint64_t found;
    for (int index = 0; read_cache(root, cpu, index, "level", &found); index++)
        if (found == level) return read_cache(root, cpu, index, fact, value);
    return false;
}

static void read_cpu(void) {
    read_name(this_cpu.name, sizeof this_cpu.name);
#ifdef __x86_64__
    unsigned vendor = 0;
    __get_cpuid_max(0, &vendor);
    if (vendor == signature_AMD_ebx) this_cpu.vendor = QC_VENDOR_AMD;
#endif
    uint64_t l2_kib = 0, l3_kib = 0;
    read_level("", 0, 2, "size", &l2_kib);
    read_level("", 0, 3, "size", &l3_kib);
    /* If the host hides its L2 size, assume the commonest one, 1 MiB. */
    this_cpu.caches.l2_bytes = (l2_kib ? l2_kib : 1024) << 10;
    this_cpu.caches.l3_bytes = l3_kib << 10;
}

const qc_cpu *qc_cpu_info(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_cpu);
    return &this_cpu;
}

void qc_l3_map_read(const char *root, qc_l3_map *map) {
    memset(map->first_sharer, -1, sizeof map->first_sharer);
    map->caches = map->cpus = 0;
    uint64_t first, last_possible;
    if (!qc_read_number(&last_possible, "0-", "%s/sys/devices/system/cpu/possible", root)) return;
    for (int cpu = 0; cpu < QC_MAX_CPUS && cpu <= (int)last_possible; cpu++) {
        if (!read_level(root, cpu, 3, "shared_cpu_list", &first) || first >= QC_MAX_CPUS) continue;
        map->first_sharer[cpu] = (int16_t)first;
        map->caches += cpu == (int)first;
        map->cpus++;
    }
}

static void read_l3_map(void) {
    qc_l3_map_read("", &this_l3_map);
}

const qc_l3_map *qc_l3_map_here(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_l3_map);
    return &this_l3_map;
}

int qc_l3_count(const qc_l3_map *map, const qc_cpu_set *cpus, int threads) {
    if (map->caches < 2) return 1;
    qc_cpu_set caches = {0};
    for (int cpu = 0; cpu < QC_MAX_CPUS; cpu++)
        if (qc_has_cpu(cpus, cpu) && map->first_sharer[cpu] >= 0)
            qc_add_cpu(&caches, map->first_sharer[cpu]);
    const size_t within_reach = qc_min((size_t)qc_count_cpus(&caches), (size_t)threads);
    const size_t filled = qc_divide_up((size_t)threads * (size_t)map->caches, (size_t)map->cpus);
    return (int)qc_min(qc_max(within_reach, filled), (size_t)map->caches);
}
