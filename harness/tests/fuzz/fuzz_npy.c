/* A .npy file. */
#include "fuzz.h"
#include "tensor_laws.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    check_tensor_file(data, bytes);
    return 0;
}
