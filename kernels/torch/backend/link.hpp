/* Carries libqcoll's packets between hosts, over a Gloo group that is used for nothing else.
 *
 * Gloo's sends and receives cannot be polled: they complete only in wait(), which nothing
 * interrupts. So each packet is followed by a one-byte message, and the link calls wait() only once
 * it sees that byte in memory. */
#pragma once

#include "gloo.hpp"
#include "operands.hpp"

extern "C" {
#include "python/handle.h"
}

namespace qcoll {

constexpr std::chrono::milliseconds probe_interval{400};

class Link : public qc_link {
  public:
    Link(Gloo gloo, const qc_link &peers, int workers)
        : qc_link(peers), gloo_(std::move(gloo)), exchanges_(workers * QC_IN_FLIGHT * ranks) {
        start = start_exchange;
        poll = poll_exchange;
        destroy = destroy_link;
        wants_full_slots = true;
    }

  private:
    struct Exchange {
        std::atomic<uint8_t> has_arrived; /* set by Gloo; call wait() before reading the packet */
        std::vector<Pending> parts;
        Clock::time_point probe_at;
    };

    /* Runs `step` on the Exchange of this worker with `rank`. `turn` says which of the worker's
     * QC_IN_FLIGHT concurrent exchanges is meant. An exception is reported as a lost rank. */
    template <class Step>
    static qc_status on_exchange(qc_link *link, int worker, int turn, int rank, Step step) {
        Link &self = *static_cast<Link *>(link);
        try {
            step(self.gloo_, self.exchanges_[(worker * QC_IN_FLIGHT + turn) * self.ranks + rank]);
            return QC_OK;
        } catch (const std::exception &error) {
            const std::string reason = c10::str("cannot reach rank ", rank, ": ", error.what());
            return qc_handle_set_error(QC_ERROR_PEER_LOST, reason.c_str());
        }
    }

    /* Starts a send and a receive. Gloo keeps the messages of one rank and tag in order, and
     * accepts one that is shorter than the receive buffer. */
    static qc_status start_exchange(qc_link *link, int worker, int turn, int rank,
                                    const void *packet, size_t bytes, void *incoming) {
        return on_exchange(link, worker, turn, rank, [&](const Gloo &gloo, Exchange &exchange) {
            static const uint8_t one = 1;
            const PlainDispatch plain;
            exchange.has_arrived = false;
            exchange.probe_at = Clock::now() + probe_interval;
            for (Tensors part :
                 {as_tensors(incoming, link->packet_bytes), as_tensors(&exchange.has_arrived, 1)})
                exchange.parts.push_back(gloo.group->recv(part, rank, worker));
            for (Tensors part : {as_tensors(packet, bytes), as_tensors(&one, 1)})
                exchange.parts.push_back(gloo.group->send(part, rank, worker));
        });
    }

    static qc_status poll_exchange(qc_link *link, int worker, int turn, int rank, bool *done) {
        return on_exchange(link, worker, turn, rank, [&](const Gloo &gloo, Exchange &exchange) {
            try {
                if (!exchange.has_arrived && Clock::now() >= exchange.probe_at) {
                    exchange.probe_at = Clock::now() + probe_interval;
                    gloo.probe(rank, worker);
                }
                /* Ignore a failed probe if the packet has come: the peer may have finished and
                 * left. */
            } catch (const std::exception &) {
                if (!exchange.has_arrived) throw;
            }
            *done = exchange.has_arrived;
            if (!*done) return;
            for (const Pending &part : exchange.parts)
                part->wait();
            exchange.parts.clear();
        });
    }

    static void destroy_link(qc_link *link) {
        const std::unique_ptr<Link> self(static_cast<Link *>(link));
        self->gloo_.hang_up();
        self->exchanges_.clear();
        free(self->packets);
    }

    const Gloo gloo_;
    std::vector<Exchange> exchanges_; /* one for each worker, packet in flight and rank */
};

} // namespace qcoll
