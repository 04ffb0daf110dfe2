/* Lets lazily negated or conjugated views, such as z.conj().imag, reach the backend uncopied.
 *
 * torch replaces such a view with a copy, unless the operator declares that it writes to the
 * argument. No operator of torch.distributed (c10d) declares that. So a collective would write its
 * result to the copy, and the caller would never see it. */
#pragma once

#include <ATen/native/MathBitsFallback.h>
#include <torch/csrc/distributed/c10d/ProcessGroup.hpp>
#include <torch/library.h>

namespace qcoll {

/* Returns whether the operator whose arguments are on the stack will be run by this backend. */
inline bool is_for_qcoll(const c10::OperatorHandle &op, c10::DispatchKeySet keys,
                         const torch::jit::Stack &stack) {
    const c10::FunctionSchema &schema = op.schema();
    const std::optional<int> index = schema.argumentIndexWithName("process_group");
    if (!index || !keys.has(c10::DispatchKey::CPU)) return false;
    const auto group = torch::jit::peek(stack, *index, schema.arguments().size())
                           .toCustomClass<c10d::ProcessGroup>();
    return group->hasBackendForDeviceType(c10::kCPU) &&
           group->getBackend(c10::kCPU)->getBackendName() == "qcoll";
}

/* Handles c10d's operators for tensors with the dispatch key `view`, Negative or Conjugate. It
 * passes the tensors to qcoll's backend unchanged. For any other backend it copies them, as torch
 * would. */
class ViewKernel : public c10::OperatorKernel, at::native::MathOpFallback {
  public:
    explicit ViewKernel(c10::DispatchKey view) : MathOpFallback(view, c10::toString(view)) {
    }

    void operator()(const c10::OperatorHandle &op, c10::DispatchKeySet keys,
                    torch::jit::Stack *stack) {
        if (is_for_qcoll(op, keys, *stack))
            op.redispatchBoxed(keys & c10::DispatchKeySet(c10::DispatchKeySet::FULL_AFTER, key),
                               stack);
        else
            fallback_impl(op, keys, stack);
    }

  private:
    bool is_bit_set(const at::Tensor &x) override {
        return x.key_set().has(key);
    }
};

/* Registers a ViewKernel for each of c10d's operators. They stay until the process ends. */
inline void let_views_through() {
    static auto *library = new torch::Library(torch::Library::IMPL, "c10d", {}, __FILE__, __LINE__);
    for (const c10::OperatorName &op : c10::Dispatcher::singleton().getAllOpNames()) {
        if (op.getNamespace() != "c10d") continue;
        for (const auto view : {c10::DispatchKey::Negative, c10::DispatchKey::Conjugate})
            library->impl(c10::toString(op).c_str(),
                          torch::dispatch(view, torch::CppFunction::makeFromBoxedFunctor(
                                                    std::make_unique<ViewKernel>(view))));
    }
}

} // namespace qcoll
