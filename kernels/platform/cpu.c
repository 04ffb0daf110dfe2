#include "platform/cpu.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "platform/sysfs.h"

static qc_cpu this_cpu;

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
    qc_read_number("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1", "", &id);
    snprintf(name, size, "Arm implementer 0x%02x part 0x%03x", (unsigned)(id >> 24 & 255),
             (unsigned)(id >> 4 & 0xFFF));
}
#endif

static bool read_cache(int index, const char *property, uint64_t *value) {
    char path[96];
    snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu0/cache/index%d/%s", index, property);
    return qc_read_number(path, "", value);
}

static void read_cpu(void) {
    read_name(this_cpu.name, sizeof this_cpu.name);
    this_cpu.l2_bytes = (size_t)1 << 20; /* the commonest size, for hosts that hide theirs */
    uint64_t level, kib;
    for (int i = 0; read_cache(i, "level", &level); i++) {
        if (!read_cache(i, "size", &kib) || !kib) continue;
        if (level == 2) this_cpu.l2_bytes = kib << 10;
        if (level == 3) this_cpu.l3_bytes = kib << 10;
    }
}

const qc_cpu *qc_cpu_info(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_cpu);
    return &this_cpu;
}

bool qc_allowed_cpus(qc_cpu_set *set) {
    *set = (qc_cpu_set){0};
    return sched_getaffinity(0, sizeof *set, (cpu_set_t *)set) == 0;
}

bool qc_pin_thread(int cpu) {
    if (cpu < 0 || cpu >= QC_MAX_CPUS) {
        errno = EINVAL;
        return false;
    }
    qc_cpu_set set = {0};
    set.words[cpu / 64] = UINT64_C(1) << cpu % 64;
    return sched_setaffinity(0, sizeof set, (cpu_set_t *)&set) == 0;
}
