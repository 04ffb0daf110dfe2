/* What a case reads and writes on each rank, and where that lies in the rank's memory. */
#ifndef HARNESS_CASES_OPERANDS_H
#define HARNESS_CASES_OPERANDS_H

#include "cases/case.h"

/* Checked after the output: a call must leave them alone. */
enum { GUARD_BYTES = 64 };

typedef struct operands {
    const op_info *op;
    const qc_op_info *routes; /* who gives what to whom; a kernel is an all-reduce on one rank */
    qc_encoding input;
    qc_encoding summed; /* differs from the input if that is quantized on the way */
    qc_encoding output;
    qc_sum sum;
    qc_encoding crossing; /* what a per-host sum sends between hosts */
    const int *host_of;   /* as in a launcher; NULL for one host, until a rank sets it */
    uint32_t group;       /* valid even where there are no codes */
    qc_mx_rule mx_rule;
    int ranks;   /* that run the case: 1 for a kernel */
    int sources; /* tensors that go into the output, on all ranks together */
    size_t elements;
    size_t columns; /* 0 without a shape */
    size_t output_elements;
    bool in_place;
    bool output_first;      /* in place, a slice of the sum replaces the input's first, as in MPI */
    size_t buffer_elements; /* of the buffer that holds the output: in place, the input too */
} operands;

typedef struct tensor {
    uint8_t *data;
    uint8_t *scales; /* none are there for a float type */
} tensor;

typedef struct buffers {
    tensor inputs[QC_MAX_RANKS];
    tensor output;
    tensor output_buffer; /* which the output is all or part of */
} buffers;

operands operands_of(const bench_case *c);

static inline int inputs_per_rank(const operands *o) {
    return o->sources / o->ranks;
}

static inline bool is_quantized(qc_encoding encoding) {
    return qc_encodings[encoding].scale_bytes != 0;
}

/* From element `first` on, which for codes starts a group. */
static inline tensor tensor_at(tensor whole, qc_encoding encoding, uint32_t group, size_t first) {
    return (tensor){whole.data + qc_data_bytes(encoding, first),
                    whole.scales + qc_scale_bytes(encoding, group, first)};
}

static inline qc_source source_of(tensor t) {
    return (qc_source){t.data, t.scales};
}

void tensor_copy(tensor to, tensor from, qc_encoding encoding, uint32_t group, size_t elements);

/* What a rank's output gets from another's input. A sum is the part that a rank gives itself. */
static inline qc_part part_between(const operands *o, int from, int to) {
    return qc_part_of(o->routes, o->elements, (qc_route){o->ranks, from, to});
}

static inline bool scatters(const operands *o) {
    return qc_scatters(o->routes, o->ranks);
}

/* The element of its buffer at which a rank's output starts. */
size_t output_offset(const operands *o, int rank);

/* One rank's input and output in one call. */
size_t touched_bytes(const operands *o);

/* What its peers together read from rank 0 in a call. */
double sent_bytes(const bench_case *c, qc_algorithm algorithm);

/* A rank's buffers lie in an arena of its own, but zero-copy inputs in the shared buffer. */
size_t arena_bytes(const bench_case *c);
buffers buffers_lay_out(const bench_case *c, int rank, uint8_t *arena, uint8_t *shared);

/* The chunk that a count or a rule asks for; 0 for `auto`. */
size_t asked_chunk(const bench_case *c);

/* The library's call for a collective, less its pointers. */
qc_call call_of(const bench_case *c);

/* The library's plan for a collective, as far as the algorithm, on a communicator of this host with
 * the default options. False if the call is not valid. */
bool plan_of(const bench_case *c, qc_algorithm asked, qc_plan *plan);

/* The key of a kernel's entries in a profile. */
qc_kernel_job kernel_job_of(const bench_case *c);

static inline qc_protocol protocol_of(const bench_case *c) {
    return impls[c->impl].protocol;
}

/* The options that follow from the case, which are all plain numbers. The rest is zero, padding
 * too, so two of them can be compared as bytes. */
bool comm_options_of(const bench_case *c, qc_comm_options *options, problem *why);

/* What one rank holds while it runs the case. */
size_t rank_memory_bytes(const bench_case *c);

#endif
