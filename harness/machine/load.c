/* Measures how busy other programs keep the CPUs that this process may use. The load average is not
 * used: in a container it covers the whole host, and it still counts work that ended a minute
 * ago. */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/words.h"
#include "machine/describe.h"

/* The load is first sampled for GLANCE_US. A high load may be only a short burst, so it is then
 * sampled again for WATCH_US. */
enum { GLANCE_US = 40000, WATCH_US = 200000 };

/* The first columns of /proc/stat. The later columns are not read, since they count time spent
 * running virtual machines, which USER and NICE already include. */
enum { USER, NICE, SYSTEM, IDLE, IO_WAIT, INTERRUPT, SOFT_INTERRUPT, STOLEN, COLUMNS };

cpu_ticks *cpu_ticks_read(const machine *host, const char *root) {
    cpu_ticks *ticks = allocate((size_t)host->cpu_count, sizeof *ticks);
    AUTO_FREE char *path = text_printf("%s/proc/stat", root);
    FILE *file = fopen(path, "re");
    if (!file) return ticks;
    for (char line[512]; fgets(line, sizeof line, file) && !strncmp(line, "cpu", 3);) {
        char *at = line + 3;
        if (!isdigit((unsigned char)*at)) continue; /* skip the line that sums all CPUs */
        const cpu_info *cpu = find_cpu(host, (int)strtol(at, &at, 10));
        for (int column = 0; cpu && column < COLUMNS; column++) {
            cpu_ticks *own = &ticks[cpu - host->cpus];
            *(column == IDLE || column == IO_WAIT ? &own->idle : &own->busy) += strtod(at, &at);
        }
    }
    fclose(file);
    return ticks;
}

cpu_load load_between(const machine *host, const cpu_ticks *before, const cpu_ticks *after) {
    cpu_load load = {.busy_cpus = NAN};
    hwloc_bitmap_t taken = hwloc_bitmap_alloc();
    for (int i = 0; i < host->cpu_count; i++) {
        const double busy = fmax(after[i].busy - before[i].busy, 0);
        const double idle = fmax(after[i].idle - before[i].idle, 0);
        if (busy + idle == 0) continue;
        load.busy_cpus = fmax(load.busy_cpus, 0) + busy / (busy + idle);
        if (busy > idle) hwloc_bitmap_set(taken, (unsigned)host->cpus[i].number);
    }
    hwloc_bitmap_list_snprintf(load.taken, sizeof load.taken, taken);
    hwloc_bitmap_free(taken);
    return load;
}

/* A host counts as busy if some CPU is in use more than half the time, or if the total load is at
 * least a tenth of the allowed CPUs and at least half a CPU. The limit grows with the host because
 * a large host's daemons add up to a CPU or two without disturbing timings. */
static bool is_busy(const machine *host, const cpu_load *load) {
    return *load->taken || load->busy_cpus >= fmax(0.5, 0.1 * host->cpu_count);
}

static cpu_load watch(const machine *host, useconds_t microseconds) {
    AUTO_FREE cpu_ticks *before = cpu_ticks_read(host, "");
    usleep(microseconds);
    AUTO_FREE cpu_ticks *after = cpu_ticks_read(host, "");
    return load_between(host, before, after);
}

const cpu_load *load_at_start(const machine *host) {
    static cpu_load load;
    static bool is_known;
    if (is_known) return &load;
    load = watch(host, GLANCE_US);
    if (is_busy(host, &load)) load = watch(host, WATCH_US);
    is_known = true;
    return &load;
}

char *load_warning(const machine *host, const cpu_load *load) {
    if (!is_busy(host, load)) return NULL;
    char *text = text_printf("other programs take %.1f of the %d allowed CPU%s", load->busy_cpus,
                             host->cpu_count, plural(host->cpu_count));
    if (*load->taken) text_append(&text, ", mostly on CPU %s", load->taken);
    return text;
}
