/* Wraps a Gloo group, and adds ways to abort it and to find out whether a rank is gone. */
#pragma once

#include <torch/csrc/distributed/c10d/Backend.hpp>

#include "queue.hpp"

namespace qcoll {

using Pending = c10::intrusive_ptr<c10d::Work>;

inline Tensors as_tensors(const void *memory, size_t bytes) {
    return {at::from_blob(const_cast<void *>(memory), {int64_t(bytes)}, at::kByte)};
}

struct Gloo {
    /* The Gloo group, already connected to every rank. Null if none is needed, or once it is
     * closed. */
    c10::intrusive_ptr<c10d::Backend> group;
    /* The number of network interfaces. Gloo picks a message's interface by `tag % interfaces`. */
    int interfaces;

    /* Tests the connection to a rank by posting a receive that never completes. Gloo throws if the
     * connection has ended. */
    Pending probe(int rank, int tag = 0) const {
        /* This tag uses the same interface as `tag`, and is far above any that programs use. */
        const int never_sent = (INT32_MAX / interfaces - 1) * interfaces + tag % interfaces;
        static uint8_t unused;
        const at::DisableRecordFunctionGuard unseen_by_profiler;
        Tensors spare = as_tensors(&unused, 1);
        return group->recv(spare, rank, never_sent);
    }

    /* Closes all connections, so that Gloo's pending calls fail on every rank and stop using their
     * buffers. Gloo has no abort, but a wait that times out closes every connection on its network
     * interface, so this provokes a timeout on each. */
    void hang_up() const noexcept {
        for (int interface = 0; group && interface < interfaces; interface++)
            for (int rank = 0; rank < group->getSize(); rank++) {
                try {
                    if (rank == group->getRank()) continue;
                    probe(rank, interface)->wait(std::chrono::milliseconds(1));
                    /* Ignore the error: it is the intended timeout, or a closed connection. */
                } catch (const std::exception &) {
                }
            }
    }
};

} // namespace qcoll
