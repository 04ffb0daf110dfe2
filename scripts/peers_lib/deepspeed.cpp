/* Calls DeepSpeed's operator without Python in the loop. */
#include <ATen/core/Tensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

static void repeat_all_reduce(at::Tensor x, int64_t iterations) {
    static const auto all_reduce = c10::Dispatcher::singleton()
                                       .findSchemaOrThrow("deepspeed::inference_all_reduce_", "")
                                       .typed<at::Tensor &(at::Tensor &)>();
    const c10::InferenceMode no_autograd;
    while (iterations--)
        all_reduce.call(x);
}

TORCH_LIBRARY(qcoll_peers, library) {
    library.def("repeat_all_reduce", repeat_all_reduce);
}
