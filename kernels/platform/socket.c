#include "platform/socket.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

typedef union control_buffer {
    char bytes[CMSG_SPACE(QC_MAX_PASSED * sizeof(int))];
    struct cmsghdr header;
} control_buffer;

static int open_named(const char *name, bool listening) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const int length = snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "qcoll/%u/%s",
                                (unsigned)geteuid(), name);
    const socklen_t bytes = (socklen_t)offsetof(struct sockaddr_un, sun_path) + 1 + length;

    const int made = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (made < 0) return -1;
    if (listening ? !bind(made, (struct sockaddr *)&address, bytes) && !listen(made, SOMAXCONN)
                  : !connect(made, (struct sockaddr *)&address, bytes))
        return made;
    const int error = errno;
    close(made);
    errno = error;
    return -1;
}

int qc_socket_listen(const char *name) {
    return open_named(name, true);
}

int qc_socket_connect(const char *name) {
    return open_named(name, false);
}

int qc_socket_accept(int listener) {
    return accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
}

bool qc_socket_is_same_user(int socket) {
    struct ucred peer;
    socklen_t bytes = sizeof peer;
    return !getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &bytes) && peer.uid == geteuid();
}

bool qc_socket_send(int socket, const void *packet, size_t bytes, const int *descriptors,
                    int descriptor_count) {
    struct iovec data = {(void *)packet, bytes};
    struct msghdr message = {.msg_iov = &data, .msg_iovlen = 1};
    control_buffer control = {{0}};
    if (descriptor_count) {
        const size_t passed_bytes = (size_t)descriptor_count * sizeof(int);
        control.header.cmsg_len = CMSG_LEN(passed_bytes);
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        memcpy(control.bytes + CMSG_LEN(0), descriptors, passed_bytes);
        message.msg_control = &control;
        message.msg_controllen = CMSG_SPACE(passed_bytes);
    }
    return sendmsg(socket, &message, MSG_NOSIGNAL) == (ssize_t)bytes;
}

bool qc_socket_receive(int socket, void *packet, size_t bytes, int *descriptors, int capacity) {
    struct iovec data = {packet, bytes};
    control_buffer control;
    struct msghdr message = {.msg_iov = &data, .msg_iovlen = 1};
    ssize_t received;
    /* Retry after ECONNRESET. Linux reports it once when the peer has closed, but packets that the
     * peer sent earlier can still be read. */
    do {
        message.msg_control = &control;
        message.msg_controllen = sizeof control;
        received = recvmsg(socket, &message, MSG_CMSG_CLOEXEC);
    } while (received < 0 && errno == ECONNRESET);
    if (received < 0) return false;

    const struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    const size_t passed_bytes =
        header && header->cmsg_type == SCM_RIGHTS ? header->cmsg_len - CMSG_LEN(0) : 0;
    for (size_t i = 0; i < passed_bytes / sizeof(int); i++) {
        int descriptor;
        memcpy(&descriptor, control.bytes + CMSG_LEN(0) + i * sizeof(int), sizeof(int));
        if (i < (size_t)capacity)
            descriptors[i] = descriptor;
        else
            close(descriptor);
    }

    errno = !received                                                    ? EPIPE
            : (size_t)received != bytes || message.msg_flags & MSG_TRUNC ? EPROTO
            : message.msg_flags & MSG_CTRUNC                             ? EMFILE
                                                                         : 0;
    return !errno;
}
