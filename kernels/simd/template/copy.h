/* Moving bytes: the copy kernel, and streaming stores to any address. */
#ifndef QC_SIMD_TEMPLATE_COPY_H
#define QC_SIMD_TEMPLATE_COPY_H

#include "simd/primitives.h"

enum { LINE_VECTORS = QC_CACHE_LINE / VECTOR_BYTES };

/* GCC would copy or clear a few bytes with x86 string instructions, which are slow to start. To
 * prevent that, copy_few() hides its length from GCC, and clear_block() stores single vectors. */
TEMPLATE void copy_few(void *out, const void *in, size_t bytes) {
    __asm__("" : "+r"(bytes));
    memcpy(out, in, bytes);
}

TEMPLATE void clear_block(void *out) {
    const vint zero = {0};
    unrolled_for (size_t i = 0; i < BLOCK_VECTORS; i++)
        memcpy((uint8_t *)out + i * VECTOR_BYTES, &zero, VECTOR_BYTES);
}

/* Stores `count` vectors. Unlike store_vectors(), it expects a `mode` known only at run time. */
TEMPLATE void store_in_mode(uint8_t *out, const vint *vectors, size_t count, store_mode mode) {
    if (__builtin_expect(mode == CACHED, 1))
        store_vectors(out, vectors, count, CACHED);
    else if (mode == STREAMED)
        store_vectors(out, vectors, count, STREAMED);
    else
        store_vectors(out, vectors, count, STREAMED_NARROW);
}

TEMPLATE void copy_line(uint8_t *out, const uint8_t *in, store_mode mode) {
    vint line[LINE_VECTORS];
    unrolled_for (size_t i = 0; i < LINE_VECTORS; i++)
        line[i] = load_vector(in + i * VECTOR_BYTES);
    store_vectors(out, line, LINE_VECTORS, mode);
}

/* Copies at most `bytes`, stopping at a cache-line boundary of `out`. Returns the bytes copied. */
TEMPLATE size_t copy_to_boundary(uint8_t *out, const uint8_t *in, size_t bytes,
                                 size_t prefetch_bytes, store_mode mode) {
    size_t done = -(uintptr_t)out % QC_CACHE_LINE;
    if (done > bytes) return 0;
    if (done) memcpy(out, in, done);
    for (; done + QC_CACHE_LINE <= bytes; done += QC_CACHE_LINE) {
        if (prefetch_bytes) prefetch(in + done, prefetch_bytes, QC_CACHE_LINE);
        copy_line(out + done, in + done, mode);
    }
    return done;
}

TEMPLATE size_t prefetch_distance(unsigned hints) {
    return qc_hinted_prefetch(hints, hints & QC_HINT_PREFETCH ? QC_PREFETCH_BYTES : 0);
}

/* A kernel writes its output through a block_writer. If the output is too misaligned for streaming
 * stores, the writer gathers it in a buffer and streams whole cache lines from there. Mixing
 * streaming and ordinary stores in one line would be slower than either kind alone. */
enum { BUFFER_BYTES = 4096 };

typedef struct block_writer {
    uint8_t *out;
    store_mode mode;
    bool buffered;
    size_t held_bytes;
    /* New data is written from the buffer's second cache line on, so that its stores are aligned.
     * Earlier data that is not yet written to `out` is kept in the last `held_bytes` bytes of the
     * first line. */
    _Alignas(QC_CACHE_LINE) uint8_t buffer[QC_CACHE_LINE + BUFFER_BYTES];
} block_writer;

TEMPLATE void open_writer(block_writer *self, void *out, unsigned hints) {
    const uintptr_t address = (uintptr_t)out;
    self->out = out;
    self->held_bytes = 0;
    self->buffered = hints & QC_HINT_STREAM && address % STREAM_ALIGNMENT;
    self->mode = address % VECTOR_BYTES ? STREAMED_NARROW : STREAMED;
    if (self->buffered || !(hints & QC_HINT_STREAM)) self->mode = CACHED;
}

/* Returns where the next blocks go. At most BUFFER_BYTES may be written before advance_writer(). */
TEMPLATE uint8_t *next_output(block_writer *self) {
    return self->buffered ? self->buffer + QC_CACHE_LINE : self->out;
}

TEMPLATE const uint8_t *held_start(const block_writer *self) {
    return self->buffer + QC_CACHE_LINE - self->held_bytes;
}

__attribute__((noinline)) static void drain_buffer(block_writer *self, size_t added) {
    const size_t bytes = self->held_bytes + added;
    const size_t done = copy_to_boundary(self->out, held_start(self), bytes, 0, STREAMED);
    copy_line(self->buffer, self->buffer + added, CACHED);
    self->out += done;
    self->held_bytes = bytes - done;
}

TEMPLATE void advance_writer(block_writer *self, size_t bytes) {
    if (self->buffered) drain_buffer(self, bytes);
    if (!self->buffered) self->out += bytes;
}

/* Writes out the bytes that are still held, and returns the end of the output. */
TEMPLATE uint8_t *close_writer(block_writer *self) {
    if (self->held_bytes) memcpy(self->out, held_start(self), self->held_bytes);
    return self->out + self->held_bytes;
}

#endif
