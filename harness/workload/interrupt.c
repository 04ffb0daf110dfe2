#include "workload/interrupt.h"

#include <signal.h>
#include <stdatomic.h>

#include "workload/runner.h"

static atomic_int caught;
static atomic_llong caught_at_ms;

/* Tools such as timeout(1) send one signal twice, to the process and to its group. */
static void on_signal(int number) {
    const long long now_ms = (long long)(now_seconds() * 1e3);
    long long first_ms = 0;
    caught = number;
    if (atomic_compare_exchange_strong(&caught_at_ms, &first_ms, now_ms)) return;
    if (now_ms - first_ms < 1000) return;
    signal(number, SIG_DFL);
    raise(number);
}

void catch_interrupts(void) {
    const struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

bool is_terminated(void) {
    return caught == SIGTERM;
}

bool runner_interrupted(void) {
    return caught != 0;
}
