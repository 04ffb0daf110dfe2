/* Describes what a case reads and writes on each rank, and where that lies in the rank's memory. */
#ifndef HARNESS_CASES_OPERANDS_H
#define HARNESS_CASES_OPERANDS_H

#include "cases/case.h"

/* This many bytes are left free after each array, to catch a call that writes past its end. */
enum { GUARD_BYTES = 64 };

typedef struct operands {
    const op_info *op;
    /* Describes which ranks' inputs go into each rank's output. A kernel uses all-reduce's. */
    const qc_op_info *routes;
    qc_encoding input;
    qc_encoding summed; /* This differs from `input` if a collective quantizes what it sends. */
    qc_encoding output;
    qc_sum sum;
    qc_encoding crossing; /* The hosts' sums travel between hosts in this encoding. */
    const int *host_of;   /* This lists each rank's host, or is NULL if all share one. */
    uint32_t group;       /* The group is valid even in a case that has no codes. */
    qc_mx_rule mx_rule;
    int ranks;   /* The number of ranks that run the case, which is 1 for a kernel. */
    int sources; /* The number of input tensors, on all ranks together. */
    size_t elements;
    size_t columns; /* This is 0 if the case has no shape. */
    size_t output_elements;
    bool in_place;
    /* If set, an in-place call puts the rank's slice at the buffer's start, as MPI does. */
    bool output_first;
    /* The output's buffer has this many elements. In place it must hold the input too. */
    size_t buffer_elements;
} operands;

typedef struct tensor {
    uint8_t *data;
    uint8_t *scales; /* A float type has no scales, so nothing may be read here. */
} tensor;

typedef struct buffers {
    tensor inputs[QC_MAX_RANKS];
    tensor output;
    tensor output_buffer; /* holds `output`, and the input too if the call is in place */
} buffers;

operands operands_of(const bench_case *c);

static inline int inputs_per_rank(const operands *o) {
    return o->sources / o->ranks;
}

static inline bool is_quantized(qc_encoding encoding) {
    return qc_encodings[encoding].scale_bytes != 0;
}

/* Returns the part of a tensor from element `first` on. For codes, that must start a group. */
static inline tensor tensor_at(tensor whole, qc_encoding encoding, uint32_t group, size_t first) {
    return (tensor){whole.data + qc_data_bytes(encoding, first),
                    whole.scales + qc_scale_bytes(encoding, group, first)};
}

static inline qc_source source_of(tensor t) {
    return (qc_source){t.data, t.scales};
}

void tensor_copy(tensor to, tensor from, qc_encoding encoding, uint32_t group, size_t elements);

/* Returns the part of rank `from`'s input that goes into rank `to`'s output. An op that sums takes
 * the same part from every rank, so `from` may then equal `to`. */
static inline qc_part part_between(const operands *o, int from, int to) {
    return qc_part_of(o->routes, o->elements, (qc_route){o->ranks, from, to});
}

static inline bool scatters(const operands *o) {
    return qc_scatters(o->routes, o->ranks);
}

/* Returns the index in the output buffer at which a rank's output starts. */
size_t output_offset(const operands *o, int rank);

/* Returns the bytes of one rank's inputs and output in one call. */
size_t touched_bytes(const operands *o);

/* Returns a collective's size as nccl-tests counts it: that of the input or the output, whichever
 * has more elements, in the output's type. */
size_t algorithm_bytes(const operands *o);

/* Returns the bytes that all other ranks together read from rank 0 in one call. */
double sent_bytes(const bench_case *c, qc_algorithm algorithm);

/* A rank's buffers lie in one allocation of its own, the arena. Only zero-copy inputs lie in
 * `shared`, the communicator's buffer that peers can read. */
size_t arena_bytes(const bench_case *c);
buffers buffers_lay_out(const bench_case *c, int rank, uint8_t *arena, uint8_t *shared);

/* Returns the elements per chunk that the case asks for, by a number or a rule, or 0 for `auto`. */
size_t asked_chunk(const bench_case *c);

/* Returns the library's call for a collective, with its pointers left NULL. */
qc_call call_of(const bench_case *c);

/* Fills in a plan's types and algorithm, as a communicator with default options would choose them
 * on this host. Returns false if the call is not valid. */
bool plan_of(const bench_case *c, qc_algorithm asked, qc_plan *plan);

/* Returns the key under which a profile keeps the settings of the case's kernel. */
qc_kernel_job kernel_job_of(const bench_case *c);

static inline qc_protocol protocol_of(const bench_case *c) {
    return impls[c->impl].protocol;
}

/* Sets the communicator's options that follow from the case, none of which is a pointer. The rest
 * is zeroed, padding too, so that two sets can be compared as bytes. */
bool comm_options_of(const bench_case *c, qc_comm_options *options, problem *why);

/* Estimates the memory that one rank holds while it runs the case. */
size_t rank_memory_bytes(const bench_case *c);

#endif
