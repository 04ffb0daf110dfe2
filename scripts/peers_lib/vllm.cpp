/* Calls vLLM's all-reduce without Python or torch's dispatcher in the loop. vLLM's shm.cpp is
 * included, not linked, so that the compiler can inline it. */
#include "cpu/shm.cpp"

#include <torch/library.h>

static void repeat_all_reduce(int64_t handle, at::Tensor x, int64_t iterations) {
    while (iterations--)
        shm_allreduce(handle, x);
}

TORCH_LIBRARY(qcoll_vllm, library) {
    library.def("create", init_shm_manager);
    library.def("join", join_shm_manager);
    library.def("repeat_all_reduce", repeat_all_reduce);
}
