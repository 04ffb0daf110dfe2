#include "platform/process.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "platform/wait.h"

#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif

static uint64_t program_salt;

static void draw_salt(void) {
    if (syscall(SYS_getrandom, &program_salt, sizeof program_salt, 0) < 0)
        program_salt = (uint64_t)qc_now_ns() << 22;
}

uint64_t qc_process_identity(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, draw_salt);
    return program_salt + (uint64_t)getpid();
}

qc_status qc_exit_watch_open(qc_exit_watch *exit_watch) {
    *exit_watch = (qc_exit_watch){(int)syscall(SYS_pidfd_open, getpid(), 0), -1};
    if (exit_watch->watched >= 0) return QC_OK;

    /* There is no pidfd before Linux 5.3 or in some sandboxes, so use a pipe. If a forked child
     * keeps the pipe open, peers see this process's death only as a timeout. */
    int ends[2];
    if (pipe2(ends, O_CLOEXEC)) return qc_fail_errno("open a pipe");
    *exit_watch = (qc_exit_watch){ends[0], ends[1]};
    return QC_OK;
}

bool qc_has_exited(int watched) {
    struct pollfd request = {.fd = watched, .events = POLLIN};
    return watched >= 0 && poll(&request, 1, 0) > 0;
}

void qc_close(int *descriptor) {
    if (*descriptor >= 0) close(*descriptor);
    *descriptor = -1;
}
