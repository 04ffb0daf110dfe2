/* libqcoll and Gloo both need a tensor to be one contiguous run of memory. This file copies any
 * other tensor, or a list of them, before a call, and writes the result back afterwards. */
#pragma once

#include <ATen/ATen.h>
#include <c10/util/strides.h>

#include "queue.hpp"

namespace qcoll {

inline bool is_dense(const at::Tensor &x) {
    return x.is_cpu() && x.layout() == at::kStrided && !x.is_nested() && !x.is_quantized();
}

inline void refuse_freed(const at::Tensor &x) {
    TORCH_CHECK_VALUE(!x.numel() || x.storage().nbytes(),
                      "the tensor's storage has been freed, as FSDP does to what it has sharded");
}

/* Returns whether a tensor's memory holds exactly its values, in order. Throws if the tensor's
 * storage has been freed. */
inline bool is_flat(const at::Tensor &x) {
    refuse_freed(x);
    return x.is_contiguous() && !x.is_neg() && !x.is_conj();
}

/* Makes the contiguous copies that one call needs, and remembers which to write back. */
class Operands {
  public:
    static at::Tensor in(const at::Tensor &x) {
        const bool has_strides = x.layout() == at::kStrided && !x.is_nested();
        return !has_strides || is_flat(x) ? x : x.clone(at::MemoryFormat::Contiguous);
    }

    at::Tensor out(const at::Tensor &x) {
        at::Tensor flat = in(x);
        if (!flat.is_same(x)) write_later(x, flat);
        return flat;
    }

    template <class Item> static std::vector<Item> in(std::vector<Item> list) {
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
        for (const auto &[x, values] : std::exchange(copies_, {}))
            write(x, values.sizes() == x.sizes() ? values : values.view(x.sizes()));
    }

  private:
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
            TORCH_CHECK(
                values.eq(first).logical_or(values.isnan() & first.isnan()).all().item<bool>(),
                "the result differs along dimension ", dim,
                ", where the tensor is expanded and has one place for it; pass a clone()");
            x = x.narrow(dim, 0, 1);
            values = first;
        }
        x.copy_(values);
    }

    std::vector<std::pair<at::Tensor, at::Tensor>> copies_;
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
