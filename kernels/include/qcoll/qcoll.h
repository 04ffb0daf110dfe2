/* libqcoll: block-quantized collectives among the processes or threads of one Linux host.
 *
 * Every sum starts at fp32 +0, adds round(code * scale) for rank 0, 1, ... in that order, and is
 * rounded once to the output type; QC_INT8R is turned back before that. The bits depend on nothing
 * else: not on the instruction set, the tuning, or the caller's rounding and flush-to-zero modes.
 * Only QC_SUM_PER_HOST asks for another order.
 *
 * Structs that start with struct_bytes may grow. Set it to sizeof the struct and leave what you do
 * not need at zero, which always means the default. */
#ifndef QCOLL_QCOLL_H
#define QCOLL_QCOLL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define QC_API __attribute__((visibility("default")))

#define QC_MAX_RANKS 64
#define QC_MAX_WORKERS 1024

typedef enum qc_status {
    QC_OK = 0,
    QC_ERROR_ARGUMENT = 1,
    QC_ERROR_UNSUPPORTED = 2, /* this CPU or build lacks what was asked for */
    QC_ERROR_MEMORY = 3,
    QC_ERROR_SYSTEM = 4,
    QC_ERROR_PROFILE = 5, /* the tuning profile is missing or damaged */
    /* These break the communicator: every call fails at once, until it is made again. */
    QC_ERROR_TIMEOUT = 6,
    QC_ERROR_PEER_LOST = 7,
    QC_ERROR_MISMATCH = 8,
    QC_ERROR_INTERRUPTED = 9,
} qc_status;

/* Why this thread's last failed call failed. Never NULL. */
QC_API const char *qc_last_error(void);

/* Such as "0.2.0". */
QC_API const char *qc_version(void);

/* ---- Formats ---- */

typedef enum qc_type {
    QC_TYPE_NONE = 0,
    QC_FP32 = 1,
    QC_FP16 = 2,
    QC_BF16 = 3,
    QC_INT8 = 4,
    QC_E4M3 = 5,
    QC_E5M2 = 6,
    QC_HIF8 = 7,
    QC_E2M1 = 8,  /* two per byte, the first in the low nibble */
    QC_INT8R = 9, /* int8 of each group's Walsh-Hadamard transform; sums are turned back */
} qc_type;

typedef enum qc_scale {
    QC_SCALE_PT = 0, /* one fp32 per group; for int8, int8r, e4m3, e5m2 and hif8 */
    QC_SCALE_MX = 1, /* one E8M0 byte per group; for e4m3, e5m2 and e2m1 */
} qc_scale;

/* How the quantizer rounds an MX scale. */
typedef enum qc_mx_rule {
    QC_MX_CEIL = 0,  /* nothing clips */
    QC_MX_FLOOR = 1, /* the OCP rule */
} qc_mx_rule;

typedef struct qc_format {
    qc_type codes; /* QC_TYPE_NONE: not quantized */
    qc_scale scale;
    uint32_t group_elements; /* a power of two from 32 to 1024; 0 is 128 for pt and 32 for mx */
    qc_mx_rule mx_rule;
} qc_format;

/* The sizes of the two buffers of a quantized tensor; 0 if the format is not valid. */
QC_API size_t qc_codes_bytes(qc_format format, size_t elements);
QC_API size_t qc_scales_bytes(qc_format format, size_t elements);

/* Floats are fp32, fp16 or bf16. Buffers need no alignment, and the last group may be short.
 * The first call of either reads $QCOLL_PROFILE; one that cannot be used leaves the defaults. */
QC_API qc_status qc_quantize(qc_format format, size_t elements, const void *input,
                             qc_type input_type, void *codes, void *scales);
QC_API qc_status qc_dequantize(qc_format format, size_t elements, const void *codes,
                               const void *scales, void *output, qc_type output_type);

/* ---- Communicators ---- */

/* One rank's handle on a communicator. One thread may use it at a time. In the child of a fork()
 * its calls fail, and destroying it leaves the parent's communicator as it is. */
typedef struct qc_comm qc_comm;

typedef enum qc_isa {
    QC_ISA_AUTO = 0,
    QC_ISA_SCALAR = 1,
    QC_ISA_AVX2 = 2,
    QC_ISA_AVX512 = 3,
    QC_ISA_NEON = 4,
} qc_isa;

/* Runs task(argument, worker) for each worker in 0..workers-1 and returns when all are done. Tasks
 * that share a thread must run in ascending order. */
typedef void qc_task_fn(void *argument, int worker);
typedef void qc_parallel_fn(void *context, int workers, qc_task_fn *task, void *argument);

/* Asked about ten times a second while a rank waits, from any worker. True ends the wait. */
typedef bool qc_interrupt_fn(void *context);

#define QC_SPIN_NEVER (-1)

typedef struct qc_comm_options {
    size_t struct_bytes;

    /* Ranks of one user and network namespace that give the same name, up to 64 bytes, meet. */
    const char *name;
    int rank;
    int ranks;
    uint32_t timeout_ms; /* for joining and for each wait in a call; default 60000 */

    /* These three must be the same on every rank. */
    int workers;         /* threads per rank, the calling one included; default 1 */
    size_t window_bytes; /* shared memory per worker; default 2 MiB */
    size_t buffer_bytes; /* size of qc_comm_buffer(); default none */

    /* One CPU per worker, or -1 to leave it free. cpus[0] pins the creating thread, until that
     * thread destroys the handle. */
    const int *cpus;
    /* Where this rank's shared memory lives: on one NUMA node, or interleaved over several. */
    const int *memory_nodes;
    int memory_node_count;
    bool huge_pages;

    qc_isa isa;
    /* Every rank follows what these two give on rank 0. */
    const char *profile;   /* a file from `qcoll tune`; default $QCOLL_PROFILE, "" for none */
    const char *placement; /* the --place whose profile entries apply; default "numa" */

    qc_parallel_fn *parallel; /* the caller's threads, in place of qcoll's; cpus is then unused */
    qc_interrupt_fn *interrupt;
    void *context; /* for both callbacks */

    /* How long a waiting thread spins before it sleeps, or QC_SPIN_NEVER. By default 4000, but 50
     * under a CPU quota, and never where the ranks' threads share CPUs. */
    int64_t spin_us;
} qc_comm_options;

/* Returns when all ranks have joined, in any order, and their memory is reserved. */
QC_API qc_status qc_comm_create(const qc_comm_options *options, qc_comm **comm);

/* Waits for no other rank. Takes NULL. */
QC_API void qc_comm_destroy(qc_comm *comm);

/* What did not go as asked but was no reason to fail, one line each; "" if nothing. */
QC_API const char *qc_comm_warnings(const qc_comm *comm);

/* Memory that peers read directly, so that input and scales placed in it are not copied. It may be
 * rewritten as soon as a call has returned, with any status. */
QC_API void *qc_comm_buffer(qc_comm *comm);

/* ---- Collectives ---- */

typedef enum qc_algorithm {
    QC_ALGORITHM_AUTO = 0,
    QC_ALGORITHM_ONE_SHOT = 1, /* each rank sums everything */
    QC_ALGORITHM_TWO_SHOT = 2, /* each rank sums a slice, and the results are gathered */
    /* On one host, each pair of ranks passes the same lines back and forth. */
    QC_ALGORITHM_HAND_OVER = 3,
} qc_algorithm;

/* Which stores bypass the cache. */
typedef enum qc_store {
    QC_STORE_AUTO = 0,
    QC_STORE_CACHED = 1,
    QC_STORE_STREAM = 2,     /* those to the output */
    QC_STORE_STREAM_ALL = 3, /* those to shared memory too */
} qc_store;

/* How ranks on several hosts are summed. */
typedef enum qc_sum {
    QC_SUM_EXACT = 0, /* as on one host */
    /* Each host sums its own ranks in fp32, unquantized. Only that sum is quantized and sent, and
     * hosts are summed in the order of their lowest ranks. An all-reduce among three or more hosts
     * quantizes the finished sum too. The bits depend on which ranks share a host; if all do,
     * nothing is quantized. */
    QC_SUM_PER_HOST = 1,
} qc_sum;

/* What an all-reduce or a reduce-scatter makes of the ranks' values. */
typedef enum qc_reduction {
    QC_REDUCE_SUM = 0,
    QC_REDUCE_MEAN = 1, /* the fp32 sum, divided by the number of ranks before it is rounded */
} qc_reduction;

/* All ranks must agree on everything but the pointers and `store`. */
typedef struct qc_call {
    size_t struct_bytes;

    size_t elements; /* of this rank's input */
    const void *input;
    const void *scales; /* if the input is codes */
    void *output;

    /* format.codes for input that is quantized already. A float input is quantized on the way,
     * unless format.codes is QC_TYPE_NONE. */
    qc_type input_type;
    qc_type output_type; /* fp32, fp16 or bf16 */
    qc_format format;

    /* Tuning. Zero follows the profile, or else a rule made from the cache sizes. */
    size_t chunk_elements; /* rounded up to whole groups */
    int active_workers;
    qc_algorithm algorithm;
    qc_store store;

    uint32_t : 32; /* padding, which may hold anything */
    qc_sum sum;
    qc_reduction reduction;
} qc_call;

/* The output gets `elements` sums. It may be the input itself if their types are the same. */
QC_API qc_status qc_all_reduce(qc_comm *comm, const qc_call *call);

/* Rank r gets the r-th of `ranks` equal slices of the sum. Quantized slices must be whole groups.
 * The output may be this rank's slice of the input if their types are the same. */
QC_API qc_status qc_reduce_scatter(qc_comm *comm, const qc_call *call);

/* The output gets every rank's float input, unchanged and in rank order: ranks * elements. The
 * types must be the same and the format unset. The input may be this rank's part of the output. */
QC_API qc_status qc_all_gather(qc_comm *comm, const qc_call *call);

QC_API qc_status qc_barrier(qc_comm *comm);

#ifdef __cplusplus
}
#endif

#endif
