#include "platform/affinity.h"

#include <dlfcn.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Before glibc 2.34, dlsym() is in libdl. The reference is weak so that programs need not link
 * libdl. Where libdl is needed but not linked, dlsym is NULL. */
#pragma weak dlsym

static _Thread_local struct {
    int count;
    int cpu;
    qc_cpu_set before;
} pins;

int qc_count_cpus(const qc_cpu_set *set) {
    return CPU_COUNT_S(sizeof *set, (const cpu_set_t *)set);
}

static int cpus_of(pid_t thread, qc_cpu_set *set) {
    *set = (qc_cpu_set){0};
    const long bytes = syscall(SYS_sched_getaffinity, thread, sizeof *set, set);
    return bytes < 0 ? 0 : (int)(bytes + 7) / 8;
}

int qc_allowed_cpus(qc_cpu_set *set) {
    return cpus_of(0, set);
}

bool qc_confine_thread(const qc_cpu_set *set) {
    return sched_setaffinity(0, sizeof *set, (const cpu_set_t *)set) == 0;
}

bool qc_pin_thread(int cpu) {
    qc_cpu_set set = {0};
    qc_add_cpu(&set, cpu);
    return qc_confine_thread(&set);
}

static void cpus_without_pins(qc_cpu_set *set) {
    qc_allowed_cpus(set);
    if (pins.count && qc_has_cpu(set, pins.cpu) && qc_count_cpus(set) == 1) *set = pins.before;
}

bool qc_pin_caller(int cpu) {
    qc_cpu_set before;
    cpus_without_pins(&before);
    if (!qc_pin_thread(cpu)) return false;
    pins.count++;
    pins.cpu = cpu;
    pins.before = before;
    return true;
}

void qc_unpin_caller(void) {
    qc_cpu_set before;
    cpus_without_pins(&before);
    if (pins.count && !--pins.count) qc_confine_thread(&before);
}

/* Adds the CPUs of all OpenMP places, if an OpenMP runtime is loaded. Under OMP_PROC_BIND the
 * runtime pins the main thread to one place, which hides the process's other CPUs. */
static void add_openmp_places(qc_cpu_set *set) {
    if (!dlsym) return;
    int (*count_places)(void) = dlsym(RTLD_DEFAULT, "omp_get_num_places");
    int (*count_cpus)(int) = dlsym(RTLD_DEFAULT, "omp_get_place_num_procs");
    void (*list_cpus)(int, int *) = dlsym(RTLD_DEFAULT, "omp_get_place_proc_ids");
    for (int place = 0; count_places && count_cpus && list_cpus && place < count_places();
         place++) {
        const int count = count_cpus(place);
        int *cpus = calloc((size_t)count, sizeof *cpus);
        if (cpus) list_cpus(place, cpus);
        for (int i = 0; cpus && i < count; i++)
            if (cpus[i] < QC_MAX_CPUS) qc_add_cpu(set, cpus[i]);
        free(cpus);
    }
}

void qc_cpus_for_workers(int workers, qc_cpu_set *set) {
    cpus_without_pins(set);
    if (qc_count_cpus(set) >= workers) return;
    qc_cpu_set of_main;
    for (int word = cpus_of(getpid(), &of_main); word--;)
        set->words[word] |= of_main.words[word];
    add_openmp_places(set);
}
