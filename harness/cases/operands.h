/* Describes what a case reads and writes on each rank, and where that lies in the rank's memory. */
#ifndef HARNESS_CASES_OPERANDS_H
#define HARNESS_CASES_OPERANDS_H

#include "cases/routing.h"

/* This many bytes are left free after each array, to catch a call that writes past its end. */
enum { GUARD_BYTES = 64 };

typedef struct operands {
    const op_info *op;
    /* Describes which ranks' inputs go into each rank's output. A kernel uses all-reduce's. */
    const qc_op_info *routes;
    qc_encoding input;
    qc_encoding summed; /* This differs from `input` if a collective quantizes what it sends. */
    qc_encoding output;
    qc_reduction reduction;
    qc_sum sum;
    qc_encoding crossing; /* The hosts' sums travel between hosts in this encoding. */
    const int *host_of;   /* This lists each rank's host, or is NULL if all share one. */
    uint32_t group;       /* The group is valid even in a case that has no codes. */
    qc_mx_rule mx_rule;
    int ranks;       /* The number of ranks that run the case, which is 1 for a kernel. */
    int sources;     /* The number of input tensors, on all ranks together. */
    size_t elements; /* In an uneven call, this and `output_elements` are those of the longest. */
    routing uneven;
    int root;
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

/* Sets the lengths of the output and of its buffer, once the other fields are known. */
void size_output(operands *o);

/* Holds the counts that a rank's call points to. */
typedef struct rank_counts {
    size_t input[QC_MAX_RANKS], output[QC_MAX_RANKS];
} rank_counts;

/* Returns `call` with what is a rank's own: its length, its counts and its factor. */
qc_call call_of_rank(const operands *o, qc_call call, int rank, rank_counts *counts);

/* Returns the factor that a rank has in a premultiplied sum. */
static inline double factor_of(int rank) {
    return 1 - (rank + 1) / 100.0;
}

void routes_of(const operands *o, int rank, qc_routes *routes);

/* Returns the length of an input. */
size_t input_elements(const operands *o, int source);

/* Elements that go from one rank's input to another's output. */
typedef struct qc_part {
    size_t input_first, output_first, count;
} qc_part;

qc_part part_between(const operands *o, int from, int to);

static inline bool scatters(const operands *o) {
    return o->routes->scatters && o->ranks > 1;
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

/* Returns the library's call for a collective, with its pointers left NULL. In place of an uneven
 * call, it is the even one that is tuned alike; call_of_rank() makes the real one. */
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
