/* Runs the calls that libqcoll can do, on torch's tensors.
 *
 * All ranks must choose alike between libqcoll and Gloo, so the choice depends on the op, dtype and
 * size, and never on the strides. */
#pragma once

#include <ATen/record_function.h>

#include "group.hpp"

namespace qcoll {

inline qc_type float_type(const at::Tensor &x) {
    switch (x.scalar_type()) {
    case at::kFloat: return QC_FP32;
    case at::kHalf: return QC_FP16;
    case at::kBFloat16: return QC_BF16;
    default: return QC_TYPE_NONE;
    }
}

inline bool can_reduce(const at::Tensor &x, const c10d::ReduceOp &op) {
    return is_dense(x) && float_type(x) && (op == c10d::ReduceOp::SUM || op == c10d::ReduceOp::AVG);
}

/* Returns whether `whole`, a tensor or a list of them, holds one `part` for each rank. */
inline bool has_parts(const at::Tensor &whole, const at::Tensor &part, int64_t ranks) {
    return is_dense(whole) && is_dense(part) && whole.dtype() == part.dtype() &&
           whole.numel() == part.numel() * ranks;
}

inline bool has_parts(const Tensors &whole, const at::Tensor &part, int64_t ranks) {
    return std::ssize(whole) == ranks && std::all_of(whole.begin(), whole.end(), [&](auto &each) {
               return has_parts(each, part, 1);
           });
}

/* Passes one call's tensors to libqcoll, copying those that it cannot use in place. */
struct Collective {
    Group &group;
    Operands &operands;
    std::chrono::milliseconds timeout;
    int rank;

    void all_reduce(const at::Tensor &x, const c10d::ReduceOp &op) const {
        RECORD_FUNCTION("qcoll:all_reduce", std::vector<c10::IValue>{x});
        const at::Tensor flat = operands.out(x);
        reduce(false, op, flat, flat);
    }

    void reduce_scatter(const at::Tensor &out, const at::Tensor &x,
                        const c10d::ReduceOp &op) const {
        RECORD_FUNCTION("qcoll:reduce_scatter", std::vector<c10::IValue>{x});
        const at::Tensor whole = Operands::in(x);
        reduce(true, op, is_flat(out) && !collide(out, whole) ? out : stand_in(out), whole);
    }

    void reduce_scatter(const at::Tensor &out, Tensors parts, const c10d::ReduceOp &op) const {
        for (at::Tensor &part : parts)
            part = Operands::in(part).view(-1);
        reduce_scatter(out, at::cat(parts), op);
    }

    void all_gather(const at::Tensor &out, const at::Tensor &x) const {
        RECORD_FUNCTION("qcoll:all_gather", std::vector<c10::IValue>{x});
        const at::Tensor part = Operands::in(x);
        const at::Tensor whole = is_flat(out) && !collide(part, out) ? out : stand_in(out);
        group.on_handle(timeout, [&] {
            return qc_handle_gather(group.handle, whole.mutable_data_ptr(), part.const_data_ptr(),
                                    part.nbytes(), float_type(part), int(part.scalar_type()));
        });
    }

    void all_gather(const Tensors &outs, const at::Tensor &x) const {
        const at::Tensor whole = x.new_empty({std::ssize(outs), x.numel()});
        all_gather(whole, x);
        for (int64_t peer = 0; peer < std::ssize(outs); peer++)
            operands.write_later(outs[peer], whole[peer]);
    }

  private:
    void reduce(bool scatters, const c10d::ReduceOp &op, const at::Tensor &out,
                const at::Tensor &x) const {
        const qc_reduction reduction = op == c10d::ReduceOp::AVG ? QC_REDUCE_MEAN : QC_REDUCE_SUM;
        group.on_handle(timeout, [&] {
            void *output = out.mutable_data_ptr();
            return qc_handle_reduce(group.handle, scatters, reduction, output, x.const_data_ptr(),
                                    x.numel(), float_type(x));
        });
    }

    at::Tensor stand_in(const at::Tensor &out) const {
        at::Tensor flat = out.new_empty(out.sizes());
        operands.write_later(out, flat);
        return flat;
    }

    /* Returns whether two tensors overlap, other than as this rank's `part` of `whole`. */
    bool collide(const at::Tensor &part, const at::Tensor &whole) const {
        const intptr_t offset = intptr_t(part.const_data_ptr()) - intptr_t(whole.const_data_ptr());
        const auto part_bytes = intptr_t(part.nbytes());
        return -part_bytes < offset && offset < intptr_t(whole.nbytes()) &&
               offset != rank * part_bytes;
    }
};

} // namespace qcoll
