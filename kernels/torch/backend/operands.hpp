/* libqcoll and Gloo both need a tensor to be one contiguous run of memory. This file copies any
 * other tensor, or a list of them, before a call, and writes the result back afterwards. */
#pragma once

#include <ATen/ATen.h>
#include <c10/util/strides.h>
#include <torch/csrc/distributed/c10d/Types.hpp>

#include "queue.hpp"

namespace qcoll {

inline bool is_dense(const at::Tensor &x) {
    return x.is_cpu() && x.layout() == at::kStrided && !x.is_nested() && !x.is_quantized();
}

inline void refuse_freed(const at::Tensor &x) {
    if (!x.numel()) return;
    int64_t last = x.storage_offset();
    for (int64_t dim = 0; dim < x.dim(); dim++)
        last += (x.sizes()[dim] - 1) * x.strides()[dim];
    TORCH_CHECK_VALUE(x.storage().nbytes() >= (last + 1) * x.itemsize(),
                      "the tensor's storage has been freed or shrunk, as FSDP does to what it has "
                      "sharded");
}

inline bool are_equal_or_nan(const at::Tensor &a, const at::Tensor &b) {
    return a.eq(b).logical_or(a.isnan() & b.isnan()).all().item<bool>();
}

/* Returns whether two elements of x may share an address, as after unfold(). Elements cannot
 * overlap if each dimension's stride exceeds the largest offset that the dimensions with smaller
 * strides can reach. */
inline bool may_overlap_itself(const at::Tensor &x) {
    for (int64_t dim = 0; dim < x.dim(); dim++) {
        int64_t reach = 0;
        for (int64_t other = 0; other < x.dim(); other++)
            if (other != dim && x.stride(other) <= x.stride(dim))
                reach += (x.size(other) - 1) * x.stride(other);
        if (x.size(dim) > 1 && x.stride(dim) <= reach) return true;
    }
    return false;
}

/* Returns whether a tensor's memory holds exactly its values, in order. Throws if the tensor's
 * storage has been freed. */
inline bool is_flat(const at::Tensor &x) {
    refuse_freed(x);
    return x.is_contiguous() && !x.is_neg() && !x.is_conj();
}

/* Inverts all but the sign bit of each negative integer, in place. That makes the bits of floats
 * sort as the floats do, and doing it again undoes it. */
inline at::Tensor flip_negatives(const at::Tensor &bits) {
    const int64_t magnitude = bits.itemsize() == 8 ? INT64_MAX : INT32_MAX;
    return bits.bitwise_xor_(
        bits.bitwise_right_shift(8 * bits.itemsize() - 1).bitwise_and_(magnitude));
}

/* Returns integers that sort as x's floats do. A NaN becomes the greatest or the least. */
inline at::Tensor as_ordered(const at::Tensor &x, bool nan_is_greatest) {
    const bool is_wide = x.scalar_type() == at::kDouble;
    const at::Tensor floats = x.to(is_wide ? at::kDouble : at::kFloat, false, /*copy=*/true);
    const int64_t greatest = is_wide ? INT64_MAX : INT32_MAX;
    return flip_negatives(floats.view(is_wide ? at::kLong : at::kInt))
        .masked_fill_(x.isnan(), nan_is_greatest ? greatest : ~greatest);
}

/* Makes the contiguous copies that one call needs, and remembers which to write back. */
class Operands {
  public:
    /* Makes in() and out() convert the floats that Gloo would reduce wrongly with `op`. A mean of
     * fp16 is taken in fp32, since its sum could overflow. A maximum or minimum is taken of
     * integers, since Gloo's comparison of floats may drop a NaN. */
    void prepare_for(c10d::ReduceOp::RedOpType op) {
        op_ = op;
    }

    /* Returns x as Gloo can read it. Gloo may write an output before it has read all of its input,
     * so x is copied if it shares its storage with a tensor that out() has returned. */
    at::Tensor in(const at::Tensor &x) const {
        at::Tensor flat = for_gloo(x);
        for (const at::Tensor &output : outputs_)
            if (flat.has_storage() && flat.is_alias_of(output)) return flat.clone();
        return flat;
    }

    at::Tensor out(const at::Tensor &x) {
        at::Tensor flat = for_gloo(x);
        if (x.is_floating_point() && !flat.is_floating_point()) {
            ordered_.push_back(flat);
            write_later(x, flat.view(flat.itemsize() == 8 ? at::kDouble : at::kFloat));
        } else if (!flat.is_same(x)) {
            write_later(x, flat);
        }
        if (flat.has_storage()) outputs_.push_back(flat);
        return flat;
    }

    template <class Item> std::vector<Item> in(std::vector<Item> list) const {
        for (Item &item : list)
            item = in(item);
        return list;
    }

    template <class Item> std::vector<Item> out(std::vector<Item> list) {
        for (Item &item : list)
            item = out(item);
        return list;
    }

    /* Returns one contiguous tensor of `dtype` that has the values of all `parts`, in order. */
    static at::Tensor joined(at::TensorList parts, at::ScalarType dtype) {
        return whole_for(parts, dtype, [](const at::Tensor &part, const at::Tensor &place) {
            place.copy_(part);
        });
    }

    /* Returns one contiguous output tensor of `dtype`. Its values end up in `parts`, at the latest
     * in write_back(). */
    at::Tensor room_for(at::TensorList parts, at::ScalarType dtype) {
        return whole_for(parts, dtype, [&](const at::Tensor &part, const at::Tensor &place) {
            write_later(part, place);
        });
    }

    void write_later(const at::Tensor &x, const at::Tensor &values) {
        copies_.emplace_back(x, values);
    }

    bool has_copies() const {
        return !copies_.empty();
    }

    void write_back() {
        for (const at::Tensor &integers : std::exchange(ordered_, {}))
            flip_negatives(integers);
        for (const auto &[x, values] : std::exchange(copies_, {}))
            write(x, values.sizes() == x.sizes() ? values : values.view(x.sizes()));
    }

  private:
    at::Tensor for_gloo(const at::Tensor &x) const {
        if (x.layout() != at::kStrided || x.is_nested()) return x;
        const at::Tensor flat = is_flat(x) ? x : x.clone(at::MemoryFormat::Contiguous);
        if (op_ == c10d::ReduceOp::AVG && x.scalar_type() == at::kHalf) return flat.to(at::kFloat);
        const bool selects = op_ == c10d::ReduceOp::MAX || op_ == c10d::ReduceOp::MIN;
        return selects && x.is_floating_point() ? as_ordered(flat, op_ == c10d::ReduceOp::MAX)
                                                : flat;
    }

    /* If `parts` is a single flat tensor of `dtype`, returns that tensor. Otherwise allocates one
     * tensor with room for all the parts, and calls visit(part, its slice of the new tensor) for
     * each. */
    template <class Visit>
    static at::Tensor whole_for(at::TensorList parts, at::ScalarType dtype, Visit visit) {
        if (parts.size() == 1 && is_flat(parts[0]) && parts[0].scalar_type() == dtype)
            return parts[0];
        int64_t elements = 0;
        for (const at::Tensor &part : parts)
            elements += part.numel();
        at::Tensor whole = at::empty({elements}, dtype);
        int64_t offset = 0;
        for (const at::Tensor &part : parts) {
            refuse_freed(part);
            visit(part,
                  whole.as_strided(part.sizes(), c10::contiguous_strides(part.sizes()), offset));
            offset += part.numel();
        }
        return whole;
    }

    /* Copies `values` into x. If x comes from expand(), several of its elements share one address,
     * and this throws unless their new values are equal. */
    static void write(at::Tensor x, at::Tensor values) {
        for (int64_t dim = 0; dim < x.dim(); dim++) {
            if (x.stride(dim) || x.size(dim) < 2) continue;
            const at::Tensor first = values.narrow(dim, 0, 1);
            TORCH_CHECK(are_equal_or_nan(values, first), "the result differs along dimension ", dim,
                        ", where the tensor is expanded and has one place for it; pass a clone()");
            x = x.narrow(dim, 0, 1);
            values = first;
        }
        x.copy_(values);
        TORCH_CHECK(!may_overlap_itself(x) || are_equal_or_nan(x, values.to(x.scalar_type())),
                    "the result differs where the tensor overlaps itself; pass a clone()");
    }

    std::vector<std::pair<at::Tensor, at::Tensor>> copies_;
    Tensors outputs_;
    Tensors ordered_; /* the outputs that as_ordered() made */
    c10d::ReduceOp::RedOpType op_ = c10d::ReduceOp::SUM;
};

/* While this guard lives, the backend's own operations on tensors are hidden from autograd,
 * autocast and tracing. */
class PlainDispatch : c10::impl::ForceDispatchKeyGuard {
  public:
    PlainDispatch()
        : ForceDispatchKeyGuard(c10::DispatchKeySet(c10::DispatchKey::BackendSelect),
                                c10::autocast_dispatch_keyset |
                                    c10::autograd_dispatch_keyset_with_ADInplaceOrView) {
    }
};

} // namespace qcoll
