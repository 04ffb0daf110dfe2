/* Describes what a case reads and writes on each rank, and where that lies in the rank's memory. */
#ifndef HARNESS_CASES_OPERANDS_H
#define HARNESS_CASES_OPERANDS_H

#include "cases/routing.h"

/* This many bytes are left free after each array, to catch a call that writes past its end. */
enum { GUARD_BYTES = 64 };

typedef struct operands {
    const op_info *op;
    /* Says which ranks' inputs go into each rank's output. A kernel is treated as an all-reduce on
     * a single rank. */
    const qc_op_info *routes;
    qc_encoding input;
    /* The encoding of the terms of the sum. It differs from `input` if a collective quantizes what
     * it sends. */
    qc_encoding summed;
    qc_encoding output;
    qc_reduction reduction;
    qc_sum sum;
    /* With QC_SUM_PER_HOST, each host first sums its own ranks' inputs. It then sends that sum to
     * the other hosts in this encoding. */
    qc_encoding crossing;
    const int *host_of; /* Each rank's host, or NULL if all ranks are on one host. */
    uint32_t group;     /* Elements per scale. Nonzero even in a case that has no codes. */
    qc_mx_rule mx_rule;
    int ranks;   /* The number of ranks that run the case, which is 1 for a kernel. */
    int sources; /* The number of input tensors, on all ranks together. */
    /* The length of a rank's input. If the lengths differ between ranks, this field and
     * `output_elements` hold the greatest. */
    size_t elements;
    routing uneven;
    int root;
    size_t columns; /* The last dimension of --shape, or 0 if the case has no shape. */
    size_t output_elements;
    bool in_place;
    /* If set, an in-place call writes its output at the start of the buffer, as MPI does, and not
     * at the position of the rank's slice. */
    bool output_first;
    /* The length of the output's buffer. For an in-place call, the buffer also fits the input. */
    size_t buffer_elements;
} operands;

typedef struct tensor {
    uint8_t *data;
    uint8_t *scales; /* Must not be read for a float type, which has no scales. */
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

/* Returns the part of a tensor from element `first` on. For codes, `first` must be a multiple of
 * `group`. */
static inline tensor tensor_at(tensor whole, qc_encoding encoding, uint32_t group, size_t first) {
    return (tensor){whole.data + qc_data_bytes(encoding, first),
                    whole.scales + qc_scale_bytes(encoding, group, first)};
}

static inline qc_source source_of(tensor t) {
    return (qc_source){t.data, t.scales};
}

void tensor_copy(tensor to, tensor from, qc_encoding encoding, uint32_t group, size_t elements);

/* Sets `output_elements` and `buffer_elements` from the other fields. */
void size_output(operands *o);

/* Storage for the `input_counts` and `output_counts` of one rank's qc_call: the elements that the
 * rank sends to each peer, and receives from each. */
typedef struct rank_counts {
    size_t input[QC_MAX_RANKS], output[QC_MAX_RANKS];
} rank_counts;

/* Returns `call` with the fields that differ between ranks filled in for `rank`: the number of
 * elements, the counts per peer, and the factor from factor_of(). */
qc_call call_of_rank(const operands *o, qc_call call, int rank, rank_counts *counts);

/* Returns the factor by which a rank's input is multiplied under QC_REDUCE_PREMUL_SUM. The values
 * are arbitrary, but differ between ranks. */
static inline double factor_of(int rank) {
    return 1 - (rank + 1) / 100.0;
}

void routes_of(const operands *o, int rank, qc_routes *routes);

/* Returns the number of elements in the input of rank `source`. */
size_t input_elements(const operands *o, int source);

/* Elements that go from one rank's input to another's output. */
typedef struct qc_part {
    size_t input_first, output_first, count;
} qc_part;

qc_part part_between(const operands *o, int from, int to);

static inline bool scatters(const operands *o) {
    return o->routes->scatters && o->ranks > 1;
}

/* Returns whether the rank's input and output may share one buffer. */
bool fits_in_place(const operands *o, int rank);

/* Returns the index in the output buffer at which a rank's output starts. */
size_t output_offset(const operands *o, int rank);

/* Returns the bytes of one rank's inputs and output in one call. */
size_t touched_bytes(const operands *o);

/* Returns a collective's size in bytes, as NVIDIA's nccl-tests benchmark defines it: the element
 * count of the input or the output, whichever is greater, times the size of the output type. If the
 * slices differ in length, the count is their total. */
size_t algorithm_bytes(const operands *o);

/* Returns the bytes that all other ranks together read from rank 0 in one call. */
double sent_bytes(const bench_case *c, qc_algorithm algorithm);

/* A rank's inputs and output lie in one private allocation, the arena. arena_bytes() returns its
 * size, and buffers_lay_out() returns the tensors' addresses. With --zero-copy the inputs lie in
 * `shared` instead, which is the communicator's buffer that peers can read. */
size_t arena_bytes(const bench_case *c);
buffers buffers_lay_out(const bench_case *c, int rank, uint8_t *arena, uint8_t *shared);

/* Returns the elements per chunk that --chunk asks for, or 0 for `auto`. `--chunk upstream` and
 * `--chunk dynamic` name formulas, which this function evaluates for the case. */
size_t asked_chunk(const bench_case *c);

/* Returns the qc_call for a collective case, with its pointers left NULL. If the case's slices
 * differ in length, the call is sized as if all were as long as the longest, which gives the same
 * tuning. call_of_rank() then fills in the real lengths. */
qc_call call_of(const bench_case *c);

/* Works out how the library would run the case's call on this host, with default communicator
 * options. Only the encodings, sizes, routes and algorithm in `plan` are filled in. `asked` is the
 * algorithm to ask for, and may be `auto`. Returns false if the call is not valid. */
bool plan_of(const bench_case *c, qc_algorithm asked, qc_plan *plan);

/* Returns the key under which a profile keeps the settings of the case's kernel. */
qc_kernel_job kernel_job_of(const bench_case *c);

static inline qc_protocol protocol_of(const bench_case *c) {
    return impls[c->impl].protocol;
}

/* Fills in the options for a communicator that can run the case. Pointers, padding and all unused
 * fields are left zero, so that memcmp() can compare two sets of options. */
bool comm_options_of(const bench_case *c, qc_comm_options *options, problem *why);

/* Estimates the memory that one rank holds while it runs the case. */
size_t rank_memory_bytes(const bench_case *c);

#endif
