/* Computes the chunk sizes for `--chunk upstream` and `--chunk dynamic`. `upstream` is the rule of
 * quant_all_reduce, an operator in Huawei's CANN library: about three chunks per worker, up to a
 * fixed size. `dynamic` aims for --chunks-per-worker chunks, up to a size that suits this CPU's L2
 * cache. */
#include "cases/communicator.h"
#include "platform/sizes.h"

enum { UNIT = 1024 };

static size_t share_in_units(size_t elements, int workers, int chunks_per_worker, size_t limit) {
    const size_t share =
        qc_divide_up(qc_divide_up(elements, (size_t)workers), (size_t)chunks_per_worker);
    const size_t chunk = qc_min(qc_max(share, (size_t)2 * UNIT), qc_min(elements, limit));
    return qc_max(chunk / UNIT, 1) * UNIT;
}

size_t qc_upstream_chunk(size_t elements, int workers, qc_type output_type) {
    return share_in_units(elements, workers, 3, output_type == QC_FP32 ? 8192 : 10240);
}

size_t qc_dynamic_chunk(size_t elements, int workers, int chunks_per_worker, qc_type output_type) {
    /* Limit a chunk so that two ranks' codes, the fp32 sums and the output fit in half of L2. */
    const size_t element_bytes = 2 + sizeof(float) + qc_type_bytes(output_type, 1);
    return share_in_units(elements, workers, chunks_per_worker,
                          qc_cpu_info()->caches.l2_bytes / 2 / element_bytes);
}
