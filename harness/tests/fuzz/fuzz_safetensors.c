/* A rank's file. Whatever is accepted must hold every byte that a collective would read. */
#include <endian.h>

#include "data/rank_files.h"
#include "fuzz.h"

static void check_rank(const safetensors *file, qc_type codes) {
    static rank_files rank;
    problem why;
    if (!read_rank(file, codes, &rank, &why)) return;
    const size_t x_bytes = safetensors_find(file, "x")->bytes;
    if (qc_is_float(rank.type)) {
        require(x_bytes == rank.elements * qc_float_bytes(rank.type));
        return;
    }
    require(!qc_format_fault(rank.format));
    require(x_bytes == qc_codes_bytes(rank.format, rank.elements));
    require(safetensors_find(file, "scales")->bytes == qc_scales_bytes(rank.format, rank.elements));
}

static void parse(const uint8_t *data, size_t bytes) {
    safetensors file;
    problem why = {""};
    if (safetensors_parse(&file, data, bytes, &why)) {
        for (const stored_tensor *t = file.tensors; t < file.tensors + file.count; t++)
            require(t->data >= data && t->bytes <= (size_t)(data + bytes - t->data));
        check_rank(&file, QC_TYPE_NONE);
        for (int codes = QC_FIRST_CODE_TYPE; codes < QC_TYPE_COUNT; codes++)
            check_rank(&file, codes);
    } else {
        require(why.text[0]);
    }
    safetensors_close(&file);
}

/* Again with the header's length put right, or hardly any edit that changes it would be read. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    parse(data, bytes);
    const uint8_t *end = memrchr(data, '}', bytes);
    if (!end || (size_t)(end - data) < sizeof(uint64_t)) return 0;
    do
        end++;
    while (end < data + bytes && *end == ' ');
    const uint64_t length = htole64((size_t)(end - data) - sizeof length);
    uint8_t *mended = memcpy(allocate(bytes, 1), data, bytes);
    memcpy(mended, &length, sizeof length);
    parse(mended, bytes);
    free(mended);
    return 0;
}
