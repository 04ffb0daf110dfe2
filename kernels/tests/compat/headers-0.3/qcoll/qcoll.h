/* libqcoll: quantized collectives among processes or threads on Linux. qc_comm_create() joins the
 * ranks of one host, and qc_comm_create_mpi() in qcoll/mpi.h joins ranks on several hosts.
 *
 * The ranks join a communicator, and then all make the same calls in the same order. A tensor may
 * be sent quantized: as short codes, with one scale for each group of consecutive elements.
 *
 * Every sum starts at fp32 +0, adds round(code * scale) for rank 0, 1, ... in that order, and is
 * rounded once to the output type. fp64, int32 and int64 are summed in their own type. The bits
 * depend on nothing else: not on the instruction set, the tuning, or the caller's rounding and
 * flush-to-zero modes. The exception is QC_SUM_PER_HOST, which sums in another order.
 *
 * The library never prints or aborts, and allocates nothing during a collective.
 *
 * A struct that starts with struct_bytes may grow in later releases. Set that field to the size of
 * the struct, and leave the fields that you do not need at zero, which always means the default. */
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
    /* The four errors below break the communicator: every later call on it fails at once. Destroy
     * it, and create a new one. */
    QC_ERROR_TIMEOUT = 6,     /* a rank did not answer within timeout_ms */
    QC_ERROR_PEER_LOST = 7,   /* a rank has died, or has destroyed its handle */
    QC_ERROR_MISMATCH = 8,    /* the ranks' calls or options differ */
    QC_ERROR_INTERRUPTED = 9, /* the `interrupt` callback returned true */
} qc_status;

/* Returns the message of this thread's last failed call. It is never NULL. */
QC_API const char *qc_last_error(void);

/* Returns the library's version, such as "0.3.0". */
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
    QC_E2M1 = 8, /* two codes per byte, the first in the low nibble */
    /* int8 codes of each group's Walsh-Hadamard transform, which spreads outliers over the group.
     * The inverse transform is applied to the sum, before it is rounded. */
    QC_INT8R = 9,
    QC_FP64 = 10,
    QC_INT32 = 11, /* sums of integers wrap around */
    QC_INT64 = 12,
    QC_BYTE = 13, /* raw bytes, to send any other type in a collective that only moves data */
} qc_type;

typedef enum qc_scale {
    QC_SCALE_PT = 0, /* one fp32 per group; for int8, int8r, e4m3, e5m2 and hif8 */
    QC_SCALE_MX = 1, /* one power of two per group, as an E8M0 byte; for e4m3, e5m2 and e2m1 */
} qc_scale;

/* How the quantizer rounds a QC_SCALE_MX scale to a power of two. */
typedef enum qc_mx_rule {
    QC_MX_CEIL = 0,  /* up, so that no value is clipped */
    QC_MX_FLOOR = 1, /* down, as the OCP specification does; large values may be clipped */
} qc_mx_rule;

typedef struct qc_format {
    qc_type codes; /* the type of the codes, or QC_TYPE_NONE for no quantization */
    qc_scale scale;
    /* How many elements share a scale: a power of two from 32 to 1024. The default is 128 with
     * QC_SCALE_PT, and 32 with QC_SCALE_MX. */
    uint32_t group_elements;
    qc_mx_rule mx_rule;
} qc_format;

/* Return the sizes of a quantized tensor's two buffers, or 0 if the format is not valid. */
QC_API size_t qc_codes_bytes(qc_format format, size_t elements);
QC_API size_t qc_scales_bytes(qc_format format, size_t elements);

/* Convert between floats (fp32, fp16 or bf16) and codes with their scales. Buffers need no
 * alignment, and the last group may be short. The first conversion in a process reads the tuning
 * profile that $QCOLL_PROFILE names, and keeps the default tuning if that file cannot be used. */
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

/* A qc_parallel_fn runs qcoll's work on the caller's threads. It must call task(argument, worker)
 * for each worker in 0..workers-1, and return when all are done. Tasks that share a thread must run
 * in ascending order. A task needs up to 64 KiB of stack. */
typedef void qc_task_fn(void *argument, int worker);
typedef void qc_parallel_fn(void *context, int workers, qc_task_fn *task, void *argument);

/* While a rank waits for another, any of its workers calls this about ten times a second. Returning
 * true ends the wait with QC_ERROR_INTERRUPTED. */
typedef bool qc_interrupt_fn(void *context);

#define QC_SPIN_NEVER (-1)

typedef struct qc_comm_options {
    size_t struct_bytes;

    /* Ranks that give the same name, of 1 to 64 bytes, join the same communicator. They must belong
     * to one user and share a network namespace. */
    const char *name;
    int rank;            /* from 0 to ranks - 1 */
    int ranks;           /* from 1 to QC_MAX_RANKS */
    uint32_t timeout_ms; /* the limit on joining, and on each wait in a call; default 60000 */

    /* A rank's window is all of its shared memory: window_bytes for each of its workers, 192 KiB
     * for short messages, and buffer_bytes. The next three fields must be the same on every rank.
     */

    /* Threads per rank, the calling one included: 1 (the default) to QC_MAX_WORKERS. */
    int workers;
    /* Shared memory per worker, through which a message of any size passes in chunks. It is rounded
     * down to a multiple of 64 KiB, and goes from 64 KiB to 64 GiB. The default is 2 MiB. */
    size_t window_bytes;
    size_t buffer_bytes; /* the size of qc_comm_buffer(), up to 1 TiB; default none */

    /* cpus[w] is the CPU to pin worker w to, below 8192, or -1 to leave that worker unpinned.
     * Worker 0 is the creating thread, which stays pinned until it destroys the handle. NULL pins
     * no thread. */
    const int *cpus;
    /* The NUMA nodes for this rank's window, each below 1024. With several, the window is
     * interleaved over them. With none, the system chooses. */
    const int *memory_nodes;
    int memory_node_count;
    bool huge_pages; /* asks for transparent huge pages for the window */

    qc_isa isa; /* the instruction set; by default the best that this CPU has */
    /* The next two fields choose the tuning. Every rank follows rank 0's choice. */
    const char *profile; /* a file from `qcoll tune`; default $QCOLL_PROFILE, "" for none */
    /* A profile records where the workers ran during tuning, as the text given to
     * `qcoll tune --place`. Only entries with this text are used. The default is $QCOLL_PLACEMENT,
     * or "numa" if that is unset. */
    const char *placement;

    qc_parallel_fn *parallel; /* replaces qcoll's own threads; `cpus` is then ignored */
    qc_interrupt_fn *interrupt;
    void *context; /* passed to `parallel` and `interrupt` */

    /* How many microseconds a waiting thread spins before it sleeps (up to 1000 s), or
     * QC_SPIN_NEVER. The default is 4000, or 20000 when waiting for another host. The default is
     * shorter under a CPU quota or on a busy host, and zero if the ranks' threads share CPUs. */
    int64_t spin_us;
} qc_comm_options;

/* Joins a communicator. The ranks may call this in any order. It returns when all have joined and
 * their windows are reserved. On failure, *comm is NULL. */
QC_API qc_status qc_comm_create(const qc_comm_options *options, qc_comm **comm);

/* Frees this rank's handle, without waiting for the other ranks. `comm` may be NULL. */
QC_API void qc_comm_destroy(qc_comm *comm);

/* Returns the warnings so far, one per line, or "" if there are none. An example is a worker that
 * could not be pinned to its CPU. */
QC_API const char *qc_comm_warnings(const qc_comm *comm);

/* Returns this rank's buffer_bytes of shared memory, or NULL if it has none. If a call's input and
 * scales lie in this buffer, peers can read them directly, which saves a copy. The memory may be
 * rewritten as soon as a call has returned, with any status. */
QC_API void *qc_comm_buffer(qc_comm *comm);

/* ---- Collectives ---- */

typedef enum qc_algorithm {
    QC_ALGORITHM_AUTO = 0,
    QC_ALGORITHM_ONE_SHOT = 1, /* each rank sums the whole tensor */
    QC_ALGORITHM_TWO_SHOT = 2, /* each rank sums a slice, and the results are gathered */
    /* Each pair of ranks passes the same cache lines back and forth: a rank writes its next message
     * over the one that it has just read. Across hosts, this acts as QC_ALGORITHM_AUTO. */
    QC_ALGORITHM_HAND_OVER = 3,
} qc_algorithm;

/* Chooses which stores bypass the cache. */
typedef enum qc_store {
    QC_STORE_AUTO = 0,
    QC_STORE_CACHED = 1,
    QC_STORE_STREAM = 2,     /* only stores to the output bypass the cache */
    QC_STORE_STREAM_ALL = 3, /* stores to the output and to shared memory bypass the cache */
} qc_store;

/* How ranks on several hosts are summed. The choice applies only to QC_REDUCE_SUM and
 * QC_REDUCE_MEAN with an output of fp32, fp16 or bf16. Every other reduction behaves as with
 * QC_SUM_EXACT. */
typedef enum qc_sum {
    QC_SUM_EXACT = 0, /* in rank order, with the same bits as on one host */
    /* Each host sums its own ranks in fp32, unquantized. Only that sum is quantized and sent, and
     * hosts are summed in the order of their lowest ranks. An all-reduce among three or more hosts
     * quantizes the finished sum too. The result's bits depend on which ranks share a host. If all
     * ranks are on one host, nothing is quantized. */
    QC_SUM_PER_HOST = 1,
} qc_sum;

/* What an all-reduce or a reduce-scatter computes from the ranks' values. */
typedef enum qc_reduction {
    QC_REDUCE_SUM = 0,
    /* The sum, divided by the number of ranks before it is rounded. For integers the quotient is
     * truncated toward zero. */
    QC_REDUCE_MEAN = 1,
    /* A maximum or a minimum is NaN if any value is NaN, and treats -0 as less than +0. Neither
     * takes a format, and the output must have the type of the input. */
    QC_REDUCE_MAX = 2,
    QC_REDUCE_MIN = 3,
    /* The sum of each rank's values times its own `factor`. The factor and each product are rounded
     * to fp32, or to fp64 for an fp64 input. Integer inputs are refused. */
    QC_REDUCE_PREMUL_SUM = 4,
} qc_reduction;

/* The arguments of one collective. All ranks must pass the same values, except for the pointers,
 * `store`, `factor`, and lengths that differ by rank because of input_counts or output_counts. If
 * they do not, every rank gets QC_ERROR_MISMATCH. An invalid argument fails on its own rank before
 * anything is sent, and the communicator stays usable. After any other error, the output is
 * undefined. */
typedef struct qc_call {
    size_t struct_bytes;

    size_t elements; /* the length of this rank's input, up to 2^48 */
    /* The input or the output may be NULL on a rank where it has no elements. */
    const void *input;
    const void *scales; /* needed only if the input is codes */
    void *output;

    /* A reduction reads fp32, fp16 or bf16, and writes any of the three. The input is quantized on
     * the way if format.codes is set. For an input that is quantized already, set input_type to
     * format.codes. A reduction also takes fp64, int32 or int64, with an output of the same type.
     *
     * The other collectives only move data. They take any of those six types or QC_BYTE, the same
     * for input and output, and no format. */
    qc_type input_type;
    qc_type output_type;
    qc_format format;

    /* The next four fields change only the speed. Where one is zero, the profile or qcoll picks. */
    /* Elements sent at once. The number is rounded up to whole groups, and must fit the window. */
    size_t chunk_elements;
    int active_workers; /* how many of the rank's workers take part */
    qc_algorithm algorithm;
    qc_store store;

    uint32_t : 32; /* padding, which the library ignores */
    qc_sum sum;
    qc_reduction reduction;
    /* This rank's multiplier in QC_REDUCE_PREMUL_SUM. Here 0 means zero, not a default. */
    double factor;

    /* The slices of the input and of the output, one for each rank, lie end to end in rank order.
     * These arrays give each slice's length in elements, which may be 0. NULL means equal
     * slices. */
    const size_t *input_counts;
    const size_t *output_counts;

    int root; /* the rank whose input is broadcast */
    /* A number of the caller's choice, which qcoll only checks to be equal on all ranks. For
     * example, it can identify the real type of data that is sent as QC_BYTE. */
    uint32_t tag;
} qc_call;

/* Gives every rank the reduction of all inputs, `elements` long. The output may be the input itself
 * if their types are the same. */
QC_API qc_status qc_all_reduce(qc_comm *comm, const qc_call *call);

/* Cuts the reduction into one slice per rank, and gives rank r slice r. input_counts, if set, is
 * the same on every rank. With a format, the slices must be whole groups. The output may be this
 * rank's slice of the input if their types are the same. */
QC_API qc_status qc_reduce_scatter(qc_comm *comm, const qc_call *call);

/* Gives every rank all inputs, in rank order. output_counts, if set, is the same on every rank, and
 * its entry r must equal rank r's `elements`. The input may be this rank's slice of the output. */
QC_API qc_status qc_all_gather(qc_comm *comm, const qc_call *call);

/* Copies the root's input, `elements` long, to every rank's output. The other ranks' inputs are
 * ignored. The root's output may be its input. */
QC_API qc_status qc_broadcast(qc_comm *comm, const qc_call *call);

/* Copies slice r of each rank s's input to slice s of rank r's output.
 *
 * Either no rank sets counts, or every rank sets its own: rank s's input_counts[r] must equal rank
 * r's output_counts[s]. If only one of the two arrays is NULL, each of its counts is taken to be
 * elements / ranks. With zeros among the counts, this is a gather or a scatter.
 *
 * The output may be the input itself if input_counts and output_counts are equal. In a gather or a
 * scatter, the root's shorter buffer may be its own slice of the longer one. */
QC_API qc_status qc_all_to_all(qc_comm *comm, const qc_call *call);

/* Returns once every rank has called it. */
QC_API qc_status qc_barrier(qc_comm *comm);

#ifdef __cplusplus
}
#endif

#endif
