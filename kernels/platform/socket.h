/* Sends packets and file descriptors over abstract Unix sockets, which leave no file behind. No
 * function here blocks. On failure, each returns -1 or false and sets errno. */
#ifndef QC_PLATFORM_SOCKET_H
#define QC_PLATFORM_SOCKET_H

#include <qcoll/qcoll.h>

enum { QC_MAX_NAME_BYTES = 64, QC_MAX_PASSED = QC_MAX_RANKS + 1 };

/* Socket names include the user's id, so different users' names never collide. */
int qc_socket_listen(const char *name);
int qc_socket_connect(const char *name);
int qc_socket_accept(int listener);

/* Returns whether the peer runs as this user. Both ends must check, because any user can listen on
 * or connect to an abstract socket. */
bool qc_socket_is_same_user(int socket);

bool qc_socket_send(int socket, const void *packet, size_t bytes, const int *descriptors,
                    int descriptor_count);

/* Receives a packet of exactly `bytes`, and up to `capacity` descriptors, leaving unused entries
 * alone. errno is EPIPE if the peer has closed, and EPROTO if the packet has another size. */
bool qc_socket_receive(int socket, void *packet, size_t bytes, int *descriptors, int capacity);

#endif
