/* Reads the system's state that affects timings, such as the CPU frequency governor and the
 * load. */
#include "machine/describe.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "platform/cgroup.h"

file_start read_start(const char *path_format, ...) {
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, path_format);
    vsnprintf(path, sizeof path, path_format, arguments);
    va_end(arguments);
    file_start start = {""};
    FILE *file = fopen(path, "re");
    if (!file) return start;
    start.text[fread(start.text, 1, sizeof start.text - 1, file)] = '\0';
    fclose(file);
    return start;
}

static double number_in(file_start file) {
    return strtod(file.text, NULL);
}

static void read_governors(const machine *host, const char *root, char *list, size_t size) {
    for (int i = 0; i < host->cpu_count; i++) {
        file_start name = read_start("%s/sys/devices/system/cpu/cpu%d/cpufreq/scaling_governor",
                                     root, host->cpus[i].number);
        name.text[strcspn(name.text, "\n")] = '\0';
        const size_t used = strlen(list);
        if (!strstr(list, name.text))
            snprintf(list + used, size - used, "%s%.20s", used ? "," : "", name.text);
    }
}

/* Reads the bracketed mode from a file such as "always [madvise] never". */
static void read_huge_page_mode(const char *root, const char *name, char *mode, size_t size) {
    const file_start modes = read_start("%s/sys/kernel/mm/transparent_hugepage/%s", root, name);
    const char *chosen = strchr(modes.text, '[');
    if (chosen) snprintf(mode, size, "%.*s", (int)strcspn(chosen + 1, "]"), chosen + 1);
}

static double read_mhz(const char *root, int cpu, const char *cpuinfo) {
    const double khz = number_in(
        read_start("%s/sys/devices/system/cpu/cpu%d/cpufreq/cpuinfo_max_freq", root, cpu));
    if (khz > 0) return khz / 1000;
    const char *line = strstr(cpuinfo, "cpu MHz"), *colon = line ? strchr(line, ':') : NULL;
    return colon ? strtod(colon + 1, NULL) : 0;
}

/* Detects a virtual machine. Arm CPUs have no hypervisor flag, so the firmware's vendor and product
 * names are checked too. */
static bool is_virtual(const char *root, const char *cpuinfo) {
    if (strstr(cpuinfo, " hypervisor") || *read_start("%s/sys/hypervisor/type", root).text)
        return true;
    const file_start vendor = read_start("%s/sys/class/dmi/id/sys_vendor", root);
    const file_start product = read_start("%s/sys/class/dmi/id/product_name", root);
    if (strstr(vendor.text, "Amazon EC2")) return !strstr(product.text, ".metal");
    return strstr(vendor.text, "QEMU") || strcasestr(product.text, "virtual") ||
           strstr(product.text, "Google Compute Engine");
}

conditions conditions_read(const machine *host, const char *root) {
    const file_start cpuinfo = read_start("%s/proc/cpuinfo", root);
    conditions now = {
        .mhz = read_mhz(root, host->cpus[0].number, cpuinfo.text),
        .quota_cpus = qc_quota_cpus(root),
        .virtual_machine = is_virtual(root, cpuinfo.text),
        .numa_balancing = number_in(read_start("%s/proc/sys/kernel/numa_balancing", root)) > 0,
    };
    file_start averages = read_start("%s/proc/loadavg", root);
    char *next = averages.text;
    for (size_t i = 0; i < COUNT_OF(now.load_average); i++)
        now.load_average[i] = strtod(next, &next);
    read_governors(host, root, now.governor, sizeof now.governor);
    read_huge_page_mode(root, "enabled", now.huge_page_mode, sizeof now.huge_page_mode);
    read_huge_page_mode(root, "shmem_enabled", now.shared_huge_page_mode,
                        sizeof now.shared_huge_page_mode);
    return now;
}
