/* A Gloo group, with what qcoll needs beyond its calls: to end one, and to see who is gone. */
#pragma once

#include <torch/csrc/distributed/c10d/Backend.hpp>

#include "queue.hpp"

namespace qcoll {

using Pending = c10::intrusive_ptr<c10d::Work>;

inline Tensors as_tensors(const void *memory, size_t bytes) {
    return {at::from_blob(const_cast<void *>(memory), {int64_t(bytes)}, at::kByte)};
}

struct Gloo {
    c10::intrusive_ptr<c10d::Backend> group; /* connected from the start, or else null */
    int interfaces;                          /* a message takes the one of its tag modulo this */

    /* Throws if the connection to the rank has ended, as Gloo then refuses a new receive. */
    Pending probe(int rank, int tag = 0) const {
        /* This takes the interface of the tag, and lies far beyond the tags of programs. */
        const int never_sent = (INT32_MAX / interfaces - 1) * interfaces + tag % interfaces;
        static uint8_t unused;
        const at::DisableRecordFunctionGuard unseen_by_profiler;
        Tensors spare = as_tensors(&unused, 1);
        return group->recv(spare, rank, never_sent);
    }

    /* Afterwards its calls fail, here and on the other ranks, and it touches no more memory. Gloo
     * has no abort, but a wait that times out ends every connection of an interface. */
    void hang_up() const noexcept {
        for (int interface = 0; group && interface < interfaces; interface++)
            for (int rank = 0; rank < group->getSize(); rank++) {
                try {
                    if (rank == group->getRank()) continue;
                    probe(rank, interface)->wait(std::chrono::milliseconds(1));
                } catch (const std::exception &) { /* as was meant, or it had ended before */
                }
            }
    }
};

} // namespace qcoll
