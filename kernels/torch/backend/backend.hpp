/* The torch.distributed backend "qcoll". It runs each collective on libqcoll if libqcoll supports
 * the call, and otherwise on Gloo.
 *
 * All ranks must make the same choice. So it depends on the op and the dtype, and never on anything
 * that may differ between ranks, such as strides. */
#pragma once

#include <torch/csrc/distributed/c10d/ProcessGroup.hpp>

#include "collectives.hpp"
#include "receive.hpp"

namespace qcoll {

using c10d::OpType;
using Base = c10d::Backend;

class Backend final : public c10d::Backend {
  public:
    /* Makes the backend of a subgroup, from its store, rank, size and timeout. */
    using Splitter = std::function<c10::intrusive_ptr<c10d::Backend>(
        const c10::intrusive_ptr<c10d::Store> &, int, int, std::chrono::milliseconds)>;

    Backend(int rank, int ranks, std::shared_ptr<Group> group, Splitter splitter)
        : c10d::Backend(rank, ranks), group_(std::move(group)), splitter_(std::move(splitter)) {
        OpenGroups::add(group_);
    }

    /* ---- Reductions ---- */

    Pending allreduce(Tensors &xs, const c10d::AllreduceOptions &o) override {
        if (xs.size() == 1 && reduces(xs, o.reduceOp))
            return on_qcoll(OpType::ALLREDUCE, o, xs,
                            [x = xs[0], op = o.reduceOp](auto &call) { call.all_reduce(x, op); });
        return on_gloo(OpType::ALLREDUCE, &Base::allreduce, o, xs);
    }

    Pending allreduce_coalesced(Tensors &xs, const c10d::AllreduceCoalescedOptions &o) override {
        if (reduces(xs, o.reduceOp))
            return on_qcoll(OpType::COALESCED, o, xs, [xs, op = o.reduceOp](auto &call) {
                for (const at::Tensor &x : xs)
                    call.all_reduce(x, op);
            });
        return on_gloo(OpType::COALESCED, &Base::allreduce_coalesced, o, xs);
    }

    Pending allreduce_sparse(Tensors &xs, const c10d::AllreduceOptions &o) override {
        return on_gloo(OpType::_ALLREDUCE_SPARSE, &Base::allreduce_sparse, o, xs);
    }

    Pending reduce(Tensors &xs, const c10d::ReduceOptions &o) override {
        if (xs.size() == 1 && is_on_one_host() && reduces(xs, o.reduceOp))
            return on_qcoll(OpType::REDUCE, o, xs,
                            [x = xs[0], op = o.reduceOp, root = o.rootRank](auto &call) {
                                call.reduce(x, op, root);
                            });
        return on_gloo(OpType::REDUCE, &Base::reduce, o, xs);
    }

    Pending reduce_scatter(Tensors &outs, Lists &xs, const c10d::ReduceScatterOptions &o) override {
        if (outs.size() == 1 && reduces(outs, o.reduceOp))
            return reduce_scatter_each(OpType::REDUCE_SCATTER, outs, xs, o);
        return on_gloo(OpType::REDUCE_SCATTER, &Base::reduce_scatter, o, outs, xs);
    }

    Pending reduce_scatter_single(at::Tensor &out, at::Tensor &x,
                                  const c10d::ReduceScatterOptions &o) override {
        if (reduces(out, o.reduceOp))
            return reduce_scatter_each(OpType::_REDUCE_SCATTER_BASE, {out}, Tensors{x}, o);
        return on_gloo(OpType::_REDUCE_SCATTER_BASE, &Base::reduce_scatter_single, o, out, x);
    }

    Pending reduce_scatter_single_coalesced(Tensors &outs, Tensors &xs,
                                            const c10d::ReduceScatterOptions &o) override {
        if (reduces(outs, o.reduceOp)) return reduce_scatter_each(OpType::COALESCED, outs, xs, o);
        return on_gloo(OpType::COALESCED, &Base::reduce_scatter_single_coalesced, o, outs, xs);
    }

    /* ---- Calls that only move data ---- */

    Pending broadcast(Tensors &xs, const c10d::BroadcastOptions &o) override {
        if (xs.size() == 1 && moves(xs))
            return on_qcoll(OpType::BROADCAST, o, xs, [x = xs[0], root = o.rootRank](auto &call) {
                call.broadcast(x, root);
            });
        return on_gloo(OpType::BROADCAST, &Base::broadcast, o, xs);
    }

    Pending allgather(Lists &outs, Tensors &xs, const c10d::AllgatherOptions &o) override {
        if (xs.size() == 1 && moves(xs)) return all_gather_each(OpType::ALLGATHER, outs, xs, o);
        return on_gloo(OpType::ALLGATHER, &Base::allgather, o, outs, xs);
    }

    Pending all_gather_single(at::Tensor &out, at::Tensor &x,
                              const c10d::AllgatherOptions &o) override {
        if (moves(x)) return all_gather_each(OpType::_ALLGATHER_BASE, Tensors{out}, {x}, o);
        return on_gloo(OpType::_ALLGATHER_BASE, &Base::all_gather_single, o, out, x);
    }

    Pending all_gather_single_coalesced(Tensors &outs, Tensors &xs,
                                        const c10d::AllgatherOptions &o) override {
        if (moves(xs)) return all_gather_each(OpType::COALESCED, outs, xs, o);
        return on_gloo(OpType::COALESCED, &Base::all_gather_single_coalesced, o, outs, xs);
    }

    Pending allgather_coalesced(Lists &outs, Tensors &xs,
                                const c10d::AllgatherOptions &o) override {
        if (moves(xs))
            return on_qcoll(OpType::ALLGATHER_COALESCED, o, outs,
                            [outs, xs](auto &call) { call.all_gather_coalesced(outs, xs); });
        return on_gloo(OpType::ALLGATHER_COALESCED, &Base::allgather_coalesced, o, outs, xs);
    }

    Pending gather(Lists &outs, Tensors &xs, const c10d::GatherOptions &o) override {
        if (xs.size() == 1 && moves(xs))
            return on_qcoll(OpType::GATHER, o, outs,
                            [outs = flatten(outs), x = xs[0], root = o.rootRank](auto &call) {
                                call.gather(outs, x, root);
                            });
        return on_gloo(OpType::GATHER, &Base::gather, o, outs, xs);
    }

    Pending gather_single(at::Tensor &out, at::Tensor &x, const c10d::GatherOptions &o) override {
        if (moves(x))
            return on_qcoll(OpType::GATHER, o, out,
                            [out, x, root = o.rootRank](auto &call) { call.gather(out, x, root); });
        return on_gloo(OpType::GATHER, &Base::gather_single, o, out, x);
    }

    Pending scatter(Tensors &outs, Lists &xs, const c10d::ScatterOptions &o) override {
        if (outs.size() == 1 && moves(outs))
            return on_qcoll(OpType::SCATTER, o, outs,
                            [out = outs[0], xs = flatten(xs), root = o.rootRank](auto &call) {
                                call.scatter(out, xs, root);
                            });
        return on_gloo(OpType::SCATTER, &Base::scatter, o, outs, xs);
    }

    Pending alltoall(Tensors &outs, Tensors &xs, const c10d::AllToAllOptions &o) override {
        if (moves(xs))
            return on_qcoll(OpType::ALLTOALL, o, outs,
                            [outs, xs](auto &call) { call.all_to_all(outs, xs); });
        return on_gloo(OpType::ALLTOALL, &Base::alltoall, o, outs, xs);
    }

    Pending all_to_all_single(at::Tensor &out, at::Tensor &x, Sizes &out_rows, Sizes &rows,
                              const c10d::AllToAllOptions &o) override {
        if (moves(x))
            return on_qcoll(OpType::ALLTOALL_BASE, o, out, [out, x, out_rows, rows](auto &call) {
                call.all_to_all(out, x, out_rows, rows);
            });
        const auto method = [out_rows, rows](Base &gloo, auto &flat_out, auto &flat, auto &own) {
            Sizes copies[] = {out_rows, rows};
            return gloo.all_to_all_single(flat_out, flat, copies[0], copies[1], own);
        };
        return on_gloo(OpType::ALLTOALL_BASE, method, o, out, x);
    }

    /* ---- Barriers ---- */

    Pending barrier(const c10d::BarrierOptions &o) override {
        if (is_on_one_host())
            return on_qcoll(OpType::BARRIER, o, Tensors(), [](auto &call) { call.barrier(); });
        return start(OpType::BARRIER, o.asyncOp, Tensors(), [o](Group &group, Operands &) {
            group.await(group.gloo().group->barrier(o));
        });
    }

    /* Always runs on Gloo, which uses point-to-point messages to report which ranks are late. */
    void monitoredBarrier(const c10d::BarrierOptions &o, bool waits_for_all) override {
        start(OpType::BARRIER, false, Tensors(), [o, waits_for_all](Group &group, Operands &) {
            group.gloo().group->monitoredBarrier(o, waits_for_all);
        });
    }

    /* ---- Sends and receives, which bypass the queue of collectives ---- */

    Pending send(Tensors &xs, int rank, int tag) override {
        const PlainDispatch plain;
        Tensors flat = Operands().in(xs);
        return group_->gloo().group->send(flat, rank, tag);
    }
    Pending recv(Tensors &outs, int rank, int tag) override {
        return receive(outs, [&](Base &gloo, Tensors &flat) { return gloo.recv(flat, rank, tag); });
    }
    Pending recvAnysource(Tensors &outs, int tag) override {
        return receive(outs,
                       [&](Base &gloo, Tensors &flat) { return gloo.recvAnysource(flat, tag); });
    }

    /* ---- The process group ---- */

    const std::string getBackendName() const override {
        return "qcoll";
    }
    c10::intrusive_ptr<Options> getBackendOptions() override {
        return c10::make_intrusive<Options>("qcoll", group_->timeout());
    }
    void setTimeout(std::chrono::milliseconds timeout) override {
        group_->set_timeout(timeout);
    }
    void enableCollectivesTiming() override { /* does nothing, as in Gloo */
    }
    void setSequenceNumberForGroup() override {
    }
    uint64_t getSequenceNumberForGroup() override {
        return calls_.load(std::memory_order_relaxed);
    }
    bool supportsSplitting() const override {
        return true;
    }
    c10::intrusive_ptr<Base> split(const c10::intrusive_ptr<c10d::Store> &store,
                                   const std::vector<int> &ranks,
                                   const c10::intrusive_ptr<Options> &o) override {
        const auto own = std::find(ranks.begin(), ranks.end(), rank_);
        if (own == ranks.end()) return nullptr;
        return splitter_(store, int(own - ranks.begin()), int(ranks.size()), o->timeout);
    }
    void shutdown() override {
        OpenGroups::close(group_);
        group_->give_warnings();
    }
    void abort() override {
        if (!group_->queue->is_inherited()) group_->abort();
        OpenGroups::close(group_);
    }

  private:
    static Tensors flatten(const at::Tensor &x) {
        return {x};
    }
    template <class Item> static Tensors flatten(const std::vector<Item> &list) {
        Tensors all;
        for (const Item &item : list)
            for (at::Tensor &x : flatten(item))
                all.push_back(std::move(x));
        return all;
    }

    /* Queues a call. An asynchronous call returns a Work to wait on. A synchronous call finishes
     * here and returns null, as in torch's NCCL backend. The exception is inside torch's
     * allow_inflight_collective_as_graph_input_ctx(), which needs a Work from every call. */
    template <class Outputs, class Body>
    Pending start(OpType type, bool is_async, const Outputs &outputs, Body body) {
        calls_.fetch_add(1, std::memory_order_relaxed);
        auto task = [group = group_, body = std::move(body)] {
            group->guard([&](Operands &operands) { body(*group, operands); });
        };
        try {
            if (!is_async && !c10d::allow_inflight_collective_as_graph_input()) {
                group_->queue->run(std::move(task));
                return nullptr;
            }
            Pending work = group_->queue->submit(type, flatten(outputs), std::move(task));
            if (!is_async) work->wait();
            return work;
        } catch (const NoThread &) {
            /* No thread could be started to run the call, so this rank has missed it. Abort, or the
             * other ranks would pair their call with this rank's next one. */
            group_->abort();
            throw;
        }
    }

    /* Queues a call of Gloo's `method(out, in..., options)`. Gloo may also read `out`. */
    template <class Method, class Given, class Output, class... Input>
    Pending on_gloo(OpType type, Method method, const Given &o, const Output &out,
                    const Input &...in) {
        return start(type, o.asyncOp, out, [=](Group &group, Operands &operands) {
            Given own = o;
            own.asyncOp = true;
            const auto call = [&](auto... flat) {
                group.await(std::invoke(method, *group.gloo().group, flat..., own));
            };
            if constexpr (requires { o.reduceOp; }) operands.prepare_for(o.reduceOp);
            /* Call out() before in(), which copies any input that shares storage with an output. */
            const auto flat_out = operands.out(out);
            call(flat_out, operands.in(in)...);
        });
    }

    template <class Given, class Outputs, class Body>
    Pending on_qcoll(OpType type, const Given &o, const Outputs &outputs, Body body) {
        return start(type, o.asyncOp, outputs,
                     [timeout = o.timeout, rank = rank_, ranks = size_,
                      body = std::move(body)](Group &group, Operands &operands) {
                         const Collective call{group, operands, timeout, rank, ranks};
                         body(call);
                     });
    }

    /* Returns whether libqcoll is in use and all ranks share a host. Across hosts, libqcoll runs
     * only sums of floats, which it can quantize. For any other call Gloo sends fewer bytes. */
    bool is_on_one_host() const {
        return group_->handle && !group_->spans_hosts;
    }

    bool moves(at::TensorList xs) const {
        return is_on_one_host() && !xs.empty() && std::all_of(xs.begin(), xs.end(), is_dense);
    }

    bool reduces(at::TensorList xs, const c10d::ReduceOp &op) const {
        const auto can_take = group_->spans_hosts ? is_float_sum : can_reduce;
        return group_->handle && !xs.empty() && std::all_of(xs.begin(), xs.end(), [&](auto &x) {
                   return is_dense(x) && can_take(x.scalar_type(), op);
               });
    }

    template <class Wholes>
    Pending reduce_scatter_each(OpType type, const Tensors &outs, const Wholes &xs,
                                const c10d::ReduceScatterOptions &o) {
        return on_qcoll(type, o, outs, [outs, xs, op = o.reduceOp](auto &call) {
            TORCH_CHECK(outs.size() == xs.size(), "there must be an output for each input");
            for (size_t i = 0; i < outs.size(); i++)
                call.reduce_scatter(outs[i], xs[i], op);
        });
    }

    template <class Wholes>
    Pending all_gather_each(OpType type, const Wholes &outs, const Tensors &xs,
                            const c10d::AllgatherOptions &o) {
        return on_qcoll(type, o, outs, [outs, xs](auto &call) {
            TORCH_CHECK(outs.size() == xs.size(), "there must be an output for each input");
            for (size_t i = 0; i < outs.size(); i++)
                call.all_gather(outs[i], xs[i]);
        });
    }

    template <class Start> Pending receive(const Tensors &outs, Start start_receive) {
        const PlainDispatch plain;
        Operands operands;
        Tensors flat = operands.out(outs);
        Pending work = start_receive(*group_->gloo().group, flat);
        if (!operands.has_copies()) return work;
        return c10::make_intrusive<CopiedReceive>(std::move(work), std::move(operands), outs);
    }

    const std::shared_ptr<Group> group_;
    const Splitter splitter_;
    std::atomic<uint64_t> calls_ = 0;
};

} // namespace qcoll
