#include "base/signals.h"

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/base.h"

static atomic_int caught, running_child;
static atomic_llong caught_at_ms;
static atomic_bool reader_has_gone;

/* Keeps SIGPIPE and SIGXFSZ from ending the program. SIG_IGN would do that too, but child programs
 * would inherit it. */
static void on_lost_output(int number) {
    if (number == SIGPIPE) reader_has_gone = true;
}

void survive_lost_output(void) {
    const struct sigaction action = {.sa_handler = on_lost_output, .sa_flags = SA_RESTART};
    sigaction(SIGPIPE, &action, NULL);
    sigaction(SIGXFSZ, &action, NULL);
    /* Put /dev/null in place of a closed standard stream. Otherwise the next file to be opened
     * would take its number, and receive what is printed. */
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0) (void)open("/dev/null", O_RDONLY);
}

bool a_reader_has_gone(void) {
    return reader_has_gone;
}

/* A second SIGINT or SIGTERM ends the program at once, unless it comes within a second of the first
 * signal. The reason for the exception is that tools such as timeout(1) send one signal twice, to
 * the process and to its process group. */
static void on_interrupt(int number) {
    const long long now_ms = (long long)(now_seconds() * 1e3);
    long long first_ms = 0;
    caught = number;
    if (running_child) kill(running_child, number);
    if (atomic_compare_exchange_strong(&caught_at_ms, &first_ms, now_ms)) return;
    if (number == SIGHUP || now_ms - first_ms < 1000) return;
    signal(number, SIG_DFL);
    raise(number);
}

void catch_interrupts(void) {
    const struct sigaction action = {.sa_handler = on_interrupt, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    /* If SIGHUP is already ignored, as it is under nohup, leave it so. */
    struct sigaction hang_up;
    if (!sigaction(SIGHUP, NULL, &hang_up) && hang_up.sa_handler != SIG_IGN)
        sigaction(SIGHUP, &action, NULL);
}

void pass_interrupts_to(pid_t child) {
    running_child = child;
}

bool is_interrupted(void) {
    return caught != 0;
}

bool is_terminated(void) {
    return caught == SIGTERM;
}
