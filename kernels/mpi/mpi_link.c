#include "mpi/mpi_link.h"

#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "platform/cpu.h"
#include "platform/error.h"

/* A packet is a signature and, from its second cache line, one part. Copying the part there costs
 * less than a second packet would. */
enum { HEADER_BYTES = QC_CACHE_LINE };

/* One message's packets to and from all remote ranks. */
typedef struct exchange {
    uint8_t *outgoing;
    uint8_t *incoming;
    MPI_Request requests[2 * QC_MAX_RANKS]; /* a receive and a send for each remote rank */
} exchange;

typedef struct lane_state {
    alignas(QC_LINE_PAIR) unsigned published;
    unsigned released;
    exchange exchanges[QC_IN_FLIGHT];
} lane_state;

typedef struct mpi_link {
    qc_link link;
    MPI_Comm ranks;
    int remotes[QC_MAX_RANKS];
    int remote_count;
    size_t packet_bytes; /* any packet fits, even from a rank that disagrees on the call */
    uint8_t *packets;
    int lane_count;
    lane_state lanes[];
} mpi_link;

qc_status qc_fail_mpi(qc_status status, const char *what, int code) {
    char text[MPI_MAX_ERROR_STRING] = "";
    int length;
    MPI_Error_string(code, text, &length);
    return qc_fail(status, "MPI cannot %s: %s", what, text);
}

static qc_status fail_lost(int rank, int code) {
    char what[32];
    snprintf(what, sizeof what, "reach rank %d", rank);
    return qc_fail_mpi(QC_ERROR_PEER_LOST, what, code);
}

static uint8_t *incoming_packet(const mpi_link *self, const exchange *turn, int remote) {
    return turn->incoming + (size_t)remote * self->packet_bytes;
}

static qc_status publish(qc_link *link, int lane, const uint8_t *slot, const qc_message *message) {
    mpi_link *self = (mpi_link *)link;
    exchange *turn = &self->lanes[lane].exchanges[self->lanes[lane].published++ % QC_IN_FLIGHT];
    uint8_t *packet = turn->outgoing;
    MPI_Request *request = turn->requests;
    for (int remote = 0; remote < self->remote_count; remote++) {
        const int rank = self->remotes[remote];
        if (remote == 0 || message->part_stride) {
            if (remote) packet += HEADER_BYTES + message->part_stride;
            memcpy(packet, message->signature, sizeof *message->signature);
            memcpy(packet + HEADER_BYTES, slot + (size_t)rank * message->part_stride,
                   message->part_bytes);
        }
        /* MPI keeps the packets of one sender and tag in order. */
        int code = MPI_Irecv(incoming_packet(self, turn, remote), (int)self->packet_bytes, MPI_BYTE,
                             rank, lane, self->ranks, request++);
        if (!code)
            code = MPI_Isend(packet, (int)(HEADER_BYTES + message->part_bytes), MPI_BYTE, rank,
                             lane, self->ranks, request++);
        if (code) return fail_lost(rank, code);
    }
    return QC_OK;
}

static qc_status poll_lane(qc_link *link, int lane, int *pending, const uint8_t **parts,
                           const qc_signature **signatures) {
    mpi_link *self = (mpi_link *)link;
    exchange *turn = &self->lanes[lane].exchanges[self->lanes[lane].released % QC_IN_FLIGHT];
    for (int remote = 0; remote < self->remote_count; remote++) {
        const int rank = self->remotes[remote];
        int done;
        MPI_Status statuses[2];
        const int code = MPI_Testall(2, turn->requests + 2 * (size_t)remote, &done, statuses);
        if (code) return fail_lost(rank, code);
        *pending = rank;
        if (!done) return QC_OK;
        signatures[rank] = (const qc_signature *)incoming_packet(self, turn, remote);
        parts[rank] = incoming_packet(self, turn, remote) + HEADER_BYTES;
    }
    *pending = -1;
    return QC_OK;
}

static void release(qc_link *link, int lane) {
    ((mpi_link *)link)->lanes[lane].released++;
}

/* False if MPI may yet touch the exchange's packets. */
static bool abandon(exchange *turn, int remote_count) {
    bool all_done = true;
    for (int i = 0; i < 2 * remote_count; i++) {
        MPI_Request *request = &turn->requests[i];
        if (*request != MPI_REQUEST_NULL && i % 2 == 0) MPI_Cancel(request);
        int done = 0;
        MPI_Test(request, &done, MPI_STATUS_IGNORE);
        if (*request != MPI_REQUEST_NULL) MPI_Request_free(request);
        all_done &= done != 0;
    }
    return all_done;
}

static void destroy(qc_link *link) {
    mpi_link *self = (mpi_link *)link;
    bool all_done = true;
    for (int lane = 0; lane < self->lane_count; lane++)
        for (int i = 0; i < QC_IN_FLIGHT; i++)
            all_done &= abandon(&self->lanes[lane].exchanges[i], self->remote_count);
    MPI_Comm_free(&self->ranks);
    /* A send to a stuck rank cannot be called back, so its memory has to stay. */
    if (all_done) free(self->packets);
    free(self);
}

qc_link *qc_mpi_link_create(MPI_Comm ranks, const qc_link *peers, int lanes, size_t slot_bytes) {
    const size_t bytes = sizeof(mpi_link) + (size_t)lanes * sizeof(lane_state);
    mpi_link *self = aligned_alloc(alignof(mpi_link), bytes);
    if (!self) return NULL;
    memset(self, 0, bytes);
    self->link = *peers;
    self->link.publish = publish;
    self->link.poll = poll_lane;
    self->link.release = release;
    self->link.destroy = destroy;
    self->ranks = ranks;
    self->lane_count = lanes;
    for (int rank = 0; rank < peers->ranks; rank++)
        if (peers->local_ranks[rank] < 0) self->remotes[self->remote_count++] = rank;

    /* Only as much of this is touched as the chunks need. */
    self->packet_bytes = HEADER_BYTES + slot_bytes;
    const size_t outgoing_bytes = (size_t)self->remote_count * HEADER_BYTES + slot_bytes;
    const size_t exchange_bytes = outgoing_bytes + (size_t)self->remote_count * self->packet_bytes;
    self->packets = aligned_alloc(QC_CACHE_LINE, (size_t)lanes * QC_IN_FLIGHT * exchange_bytes);
    if (!self->packets) {
        free(self);
        return NULL;
    }
    for (int i = 0; i < lanes * QC_IN_FLIGHT; i++) {
        exchange *turn = &self->lanes[i / QC_IN_FLIGHT].exchanges[i % QC_IN_FLIGHT];
        turn->outgoing = self->packets + (size_t)i * exchange_bytes;
        turn->incoming = turn->outgoing + outgoing_bytes;
        for (int request = 0; request < 2 * QC_MAX_RANKS; request++)
            turn->requests[request] = MPI_REQUEST_NULL;
    }
    return &self->link;
}
