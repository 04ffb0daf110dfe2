/* A safetensors file. */
#include <endian.h>

#include "fuzz.h"
#include "tensor_laws.h"

/* Again with the header's length put right, or hardly any edit that changes it would be read. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    check_tensor_file(data, bytes);
    const uint8_t *end = memrchr(data, '}', bytes);
    if (!end || (size_t)(end - data) < sizeof(uint64_t)) return 0;
    do
        end++;
    while (end < data + bytes && *end == ' ');
    const uint64_t length = htole64((size_t)(end - data) - sizeof length);
    uint8_t *mended = memcpy(allocate(bytes, 1), data, bytes);
    memcpy(mended, &length, sizeof length);
    check_tensor_file(mended, bytes);
    free(mended);
    return 0;
}
