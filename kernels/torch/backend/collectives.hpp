/* Runs libqcoll's collectives on torch tensors. */
#pragma once

#include <ATen/record_function.h>
#include <torch/csrc/distributed/c10d/Utils.hpp>

#include "group.hpp"
#include "types.hpp"

namespace qcoll {

using Lists = std::vector<Tensors>;
using Sizes = std::vector<int64_t>;

/* A call's input or output: one tensor, or a list with a tensor for each rank. */
struct Side {
    at::TensorList parts;
    bool is_list = false;
    /* The number of elements for each rank. Empty if the tensor is split evenly, or is not
     * split. */
    c10::SmallVector<size_t, 8> counts;

    Side() = default;
    Side(const at::Tensor &x) : parts(x) {
    }
    Side(const Tensors &list) : parts(list), is_list(true) {
        for (const at::Tensor &part : list)
            counts.push_back(part.numel());
    }
    /* Splits x along its first dimension, with rows[r] rows for rank r. */
    Side(const at::Tensor &x, const Sizes &rows, int ranks) : parts(x) {
        c10d::checkSplitSizes(rows, x, ranks);
        for (const int64_t each : rows)
            counts.push_back(each ? each * (x.numel() / x.size(0)) : 0);
    }

    void check(at::ScalarType dtype, int ranks) const {
        TORCH_CHECK(!is_list || std::ssize(parts) == ranks, "the list has ", parts.size(),
                    " tensors, but needs one for each of ", ranks, " ranks");
        for (const at::Tensor &part : parts)
            TORCH_CHECK(is_dense(part) && part.scalar_type() == dtype,
                        "all tensors of a call must be dense, on the CPU, and of one dtype, not ",
                        dtype, " and ", part.toString());
    }
};

/* Passes one call's tensors to libqcoll, copying those that it cannot use in place. */
struct Collective {
    Group &group;
    Operands &operands;
    std::chrono::milliseconds timeout;
    int rank, ranks;

    void all_reduce(const at::Tensor &x, const ReduceOp &op) const {
        RECORD_FUNCTION("qcoll:all_reduce", std::vector<c10::IValue>{x});
        const at::Tensor flat = Operands::joined(x, widened(x.scalar_type()));
        if (!flat.is_same(x)) operands.write_later(x, flat);
        send(reduction(QC_VERB_ALL_REDUCE, op), x.scalar_type(), flat, flat);
    }

    void reduce(const at::Tensor &x, const ReduceOp &op, int64_t root) const {
        RECORD_FUNCTION("qcoll:reduce", std::vector<c10::IValue>{x});
        run(rooted(reduction(QC_VERB_REDUCE, op), root), x.scalar_type(),
            rank == root ? Side(x) : Side(), x);
    }

    void reduce_scatter(const at::Tensor &out, const Side &x, const ReduceOp &op) const {
        RECORD_FUNCTION("qcoll:reduce_scatter", shown(x));
        run(reduction(QC_VERB_REDUCE_SCATTER, op), out.scalar_type(), out, x);
    }

    void broadcast(const at::Tensor &x, int64_t root) const {
        RECORD_FUNCTION("qcoll:broadcast", std::vector<c10::IValue>{x});
        const at::ScalarType dtype = x.scalar_type();
        const at::Tensor flat =
            rank == root ? Operands::joined(x, dtype) : operands.room_for(x, dtype);
        send(rooted(asking(QC_VERB_BROADCAST), root), dtype, flat, flat);
    }

    void all_gather(const Side &out, const at::Tensor &x) const {
        RECORD_FUNCTION("qcoll:all_gather", std::vector<c10::IValue>{x});
        run(asking(QC_VERB_ALL_GATHER), x.scalar_type(), out, x);
    }

    /* Fills outs[r][i] with rank r's xs[i]. */
    void all_gather_coalesced(const Lists &outs, const Tensors &xs) const {
        for (size_t i = 0; i < xs.size(); i++) {
            Tensors column;
            for (const Tensors &of_rank : outs) {
                TORCH_CHECK(of_rank.size() == xs.size(), "each rank's list needs ", xs.size(),
                            " tensors, one for each input, not ", of_rank.size());
                column.push_back(of_rank[i]);
            }
            all_gather(column, xs[i]);
        }
    }

    void gather(const Side &out, const at::Tensor &x, int64_t root) const {
        RECORD_FUNCTION("qcoll:gather", std::vector<c10::IValue>{x});
        run(rooted(asking(QC_VERB_GATHER), root), x.scalar_type(), rank == root ? out : Side(), x);
    }

    void scatter(const at::Tensor &out, const Side &x, int64_t root) const {
        RECORD_FUNCTION("qcoll:scatter", shown(x));
        run(rooted(asking(QC_VERB_SCATTER), root), out.scalar_type(), out,
            rank == root ? x : Side());
    }

    void all_to_all(const Side &out, const Side &x) const {
        RECORD_FUNCTION("qcoll:all_to_all", shown(x));
        run(asking(QC_VERB_ALL_TO_ALL), x.parts[0].scalar_type(), out, x);
    }

    void all_to_all(const at::Tensor &out, const at::Tensor &x, const Sizes &out_rows,
                    const Sizes &rows) const {
        all_to_all({out, out_rows, ranks}, {x, rows, ranks});
    }

    void barrier() const {
        RECORD_FUNCTION("qcoll:barrier", std::vector<c10::IValue>());
        group.run(timeout, asking(QC_VERB_BARRIER));
    }

  private:
    static std::vector<c10::IValue> shown(const Side &side) {
        return std::vector<c10::IValue>(side.parts.begin(), side.parts.end());
    }

    static qc_request asking(qc_verb verb) {
        qc_request request = {};
        request.verb = verb;
        return request;
    }

    static qc_request reduction(qc_verb verb, const ReduceOp &op) {
        qc_request request = asking(verb);
        request.call.reduction = *reduction_of(op);
        request.call.factor = factor_of(op);
        request.is_quantized_by_handle = true;
        return request;
    }

    static qc_request rooted(qc_request request, int64_t root) {
        request.call.root = c10::checked_convert<int>(root, "int");
        return request;
    }

    /* Runs a collective with separate input and output arguments. They may overlap in any way: the
     * input is copied if libqcoll cannot handle the overlap. */
    void run(qc_request request, at::ScalarType dtype, const Side &out, const Side &in) const {
        out.check(dtype, ranks);
        in.check(dtype, ranks);
        if (!in.counts.empty()) request.call.input_counts = in.counts.data();
        if (!out.counts.empty()) request.call.output_counts = out.counts.data();
        const bool reduces =
            request.verb == QC_VERB_REDUCE || request.verb == QC_VERB_REDUCE_SCATTER;
        const at::ScalarType sent = reduces ? widened(dtype) : dtype;
        const at::Tensor output = operands.room_for(out.parts, sent);
        const at::Tensor input = Operands::joined(in.parts, sent);
        send(request, dtype, output, collide(request.verb, output, input) ? input.clone() : input);
    }

    /* Returns whether the input and output overlap in a way that libqcoll does not support. It
     * supports only the usual in-place layouts, such as an all-gather's input being this rank's
     * slice of the output. */
    bool collide(qc_verb verb, const at::Tensor &output, const at::Tensor &input) const {
        const intptr_t lead = intptr_t(input.const_data_ptr()) - intptr_t(output.const_data_ptr());
        const auto input_bytes = intptr_t(input.nbytes()), output_bytes = intptr_t(output.nbytes());
        if (lead <= -input_bytes || lead >= output_bytes) return false;
        switch (verb) {
        case QC_VERB_REDUCE: return lead != 0;
        case QC_VERB_REDUCE_SCATTER: return lead != -rank * output_bytes;
        case QC_VERB_ALL_GATHER: return lead != rank * input_bytes;
        default: return true;
        }
    }

    /* Runs a collective on contiguous tensors. `dtype` is the type of the caller's tensors.
     * `output` and `input` may be copies of those tensors in a wider type. */
    void send(qc_request request, at::ScalarType dtype, const at::Tensor &output,
              const at::Tensor &input) const {
        qc_call &call = request.call;
        call.output = output.mutable_data_ptr();
        call.input = input.const_data_ptr();
        call.elements = input.numel();
        call.input_type = call.output_type = type_of(input.scalar_type());
        request.output_elements = output.numel();
        request.element_bytes = input.element_size();
        if (type_of(dtype) == QC_BYTE || c10::isComplexType(dtype)) call.tag = uint32_t(dtype) + 1;
        group.run(timeout, request);
    }
};

} // namespace qcoll
