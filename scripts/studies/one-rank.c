/* Runs one rank's share of an all-reduce by hand-over on one core, with no peers to wait for.
 *
 * Usage: one-rank ISA RANKS TYPE FORMAT STEPS. The tensor has the float type TYPE, is sent as
 * FORMAT, and has STEPS chunks per rank. Prints the tensor's number of elements, and the seconds
 * taken. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format/codec.h"
#include "platform/random.h"
#include "platform/wait.h"
#include "simd/hand_over.h"
#include "tuning/machines.h"

/* Buffers are an odd number of cache lines apart, so that they do not compete for the same sets. */
enum { CHUNK = 4096, STRIDE = 2 * CHUNK + 9 * QC_CACHE_LINE, SCALES = CHUNK };

static int index_of(const char *const *names, const char *name) {
    int index = 0;
    while (strcmp(names[index], name) != 0)
        index++;
    return index;
}

static uint8_t *new_chunk(qc_type type) {
    static _Alignas(4096) uint8_t memory[4 * QC_MAX_RANKS][STRIDE];
    static size_t used;
    static uint64_t seed;
    uint8_t *chunk = memory[used++];
    for (size_t i = 0; i < CHUNK; i++)
        qc_store_float(chunk, type, i, (float)(qc_random_unit(&seed) - qc_random_unit(&seed)));
    return chunk;
}

int main(int count, char **words) {
    if (count != 6) return 2;
    const qc_kernels *kernels = qc_kernels_for((qc_isa)index_of(qc_isa_names, words[1]));
    const int ranks = (int)strtol(words[2], NULL, 10), steps = (int)strtol(words[5], NULL, 10);
    const qc_type type = (qc_type)index_of(qc_type_names, words[3]);
    qc_encoding sent = QC_PLAIN_FP32;
    while (strcmp(qc_encodings[sent].name, words[4]) != 0)
        sent++;
    if (!kernels) return 1;

    const qc_machine *machine = qc_this_machine();
    qc_step_slots slots[QC_MAX_RANKS];
    const qc_hand_over_step step = {
        .sent = {sent, .group = qc_default_group(qc_encodings[sent].scale)},
        .input_type = type,
        .output_type = type,
        .sums = true,
        .relays = true,
        .scales_offset = SCALES,
        .lead = machine->busy_lead,
        .halves_tiles = machine->halves_tiles,
        .prefetches_input = machine->prefetches_input,
        .input.data = new_chunk(type),
        .output = new_chunk(type),
        .count = CHUNK,
        .parts_before_input = ranks / 2,
        .slot_count = ranks - 1,
        .slots = slots,
    };
    for (qc_step_slots *each = slots; each < slots + ranks - 1; each++) {
        *each = (qc_step_slots){new_chunk(type), new_chunk(type), {new_chunk(type), NULL},
                                new_chunk(type), CHUNK,           CHUNK};
        qc_copy_or_quantize(kernels, &step.sent, each->part, each->part + SCALES, each->offered,
                            type, CHUNK, 0);
    }
    const int64_t start_ns = qc_now_ns();
    for (int i = 0; i < steps; i++)
        qc_run_step(kernels, &step);
    printf("%zu %.9f\n", (size_t)steps * CHUNK * (size_t)ranks,
           1e-9 * (double)(qc_now_ns() - start_ns));
    return 0;
}
