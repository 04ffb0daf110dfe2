/* Packets and descriptors over abstract Unix sockets, which leave no file behind. None of these
 * block. They return -1 or false with errno set. */
#ifndef QC_PLATFORM_SOCKET_H
#define QC_PLATFORM_SOCKET_H

#include <qcoll/qcoll.h>

enum { QC_MAX_NAME_BYTES = 64, QC_MAX_PASSED = QC_MAX_RANKS + 1 };

/* Each user has names of their own. */
int qc_socket_listen(const char *name);
int qc_socket_connect(const char *name);
int qc_socket_accept(int listener);

/* Abstract sockets have no permissions, so both ends must ask this. */
bool qc_socket_is_same_user(int socket);

bool qc_socket_send(int socket, const void *packet, size_t bytes, const int *descriptors,
                    int descriptor_count);

/* errno is EPIPE if the other end has closed, and EPROTO if the packet has another size. Of
 * `descriptors`, those that did not come are left as they were. */
bool qc_socket_receive(int socket, void *packet, size_t bytes, int *descriptors, int capacity);

#endif
