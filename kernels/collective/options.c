#include "collective/options.h"

#include <stdlib.h>
#include <string.h>

#include "platform/memory.h"
#include "platform/sizes.h"
#include "platform/socket.h"
#include "simd/kernels.h"
#include "transport/window.h"

enum { MAX_SPIN_US = 1000000000 };

/* A caller sets struct_bytes, the first field of qc_comm_options and qc_call, to the struct's size.
 * These are the limits on that size. The upper limit is far above any real size, and catches a
 * field that was left uninitialized. */
enum { LEAST_OPTIONS_BYTES = 128, LEAST_CALL_BYTES = 96, MAX_STRUCT_BYTES = 4096 };

/* A later release may append fields to qc_comm_options and qc_call. So neither may end in padding:
 * a new field could fall there, where older callers may leave garbage. */
_Static_assert(sizeof(qc_comm_options) == offsetof(qc_comm_options, spin_us) + sizeof(int64_t),
               "let qc_comm_options end without padding");
_Static_assert(sizeof(qc_call) == offsetof(qc_call, tag) + sizeof(uint32_t),
               "let qc_call end without padding");

#define MAX_WINDOW_BYTES ((size_t)1 << 36)
#define MAX_BUFFER_BYTES ((size_t)1 << 40)

static qc_status read_struct(const void *given, void *copy, size_t least_bytes, size_t known_bytes,
                             const char *name) {
    if (!given) return qc_fail(QC_ERROR_ARGUMENT, "the %s is NULL", name);
    const size_t bytes = *(const size_t *)given;
    if (bytes < least_bytes || bytes > MAX_STRUCT_BYTES)
        return qc_fail(
            QC_ERROR_ARGUMENT,
            "struct_bytes is %zu; set it to sizeof(%s), and compile with the headers of qcoll %s",
            bytes, name, QC_VERSION);
    for (size_t i = known_bytes; i < bytes; i++)
        if (((const uint8_t *)given)[i])
            return qc_fail(QC_ERROR_UNSUPPORTED, "the %s sets a field that qcoll %s does not have",
                           name, QC_VERSION);
    memset(copy, 0, known_bytes);
    memcpy(copy, given, qc_min(bytes, known_bytes));
    *(size_t *)copy = known_bytes;
    return QC_OK;
}

qc_status qc_read_options(const qc_comm_options *given, qc_comm_options *options) {
    return read_struct(given, options, LEAST_OPTIONS_BYTES, sizeof *options, "qc_comm_options");
}

qc_status qc_read_call(const qc_call *given, qc_call *call) {
    return read_struct(given, call, LEAST_CALL_BYTES, sizeof *call, "qc_call");
}

static qc_status check_range(const char *name, int64_t value, int64_t min, int64_t max) {
    if (value >= min && value <= max) return QC_OK;
    return qc_fail(QC_ERROR_ARGUMENT, "%s is %lld; it must be from %lld to %lld", name,
                   (long long)value, (long long)min, (long long)max);
}

static qc_status check_options(const qc_comm_options *options) {
    if (!options->name || !options->name[0] || strlen(options->name) > QC_MAX_NAME_BYTES)
        return qc_fail(QC_ERROR_ARGUMENT, "the communicator needs a name of 1 to %d bytes",
                       QC_MAX_NAME_BYTES);
    if (check_range("ranks", options->ranks, 1, QC_MAX_RANKS) ||
        check_range("rank", options->rank, 0, options->ranks - 1) ||
        check_range("workers", options->workers, 1, QC_MAX_WORKERS) ||
        check_range("window_bytes", (int64_t)options->window_bytes, QC_RING_UNIT_BYTES,
                    MAX_WINDOW_BYTES) ||
        check_range("buffer_bytes", (int64_t)options->buffer_bytes, 0, MAX_BUFFER_BYTES) ||
        check_range("spin_us", options->spin_us, QC_SPIN_NEVER, MAX_SPIN_US) ||
        check_range("isa", options->isa, QC_ISA_AUTO, QC_ISA_COUNT - 1) ||
        check_range("memory_node_count", options->memory_node_count, 0,
                    options->memory_nodes ? QC_MAX_NODES : 0))
        return QC_ERROR_ARGUMENT;
    for (int i = 0; i < options->memory_node_count; i++)
        if (check_range("a memory node", options->memory_nodes[i], 0, QC_MAX_NODES - 1))
            return QC_ERROR_ARGUMENT;
    for (int i = 0; options->cpus && i < options->workers; i++)
        if (check_range("a CPU", options->cpus[i], -1, QC_MAX_CPUS - 1)) return QC_ERROR_ARGUMENT;
    return QC_OK;
}

static const char *default_placement(void) {
    const char *named = secure_getenv("QCOLL_PLACEMENT");
    return named && named[0] ? named : "numa";
}

qc_status qc_settle_options(qc_comm_options *options) {
    if (!options->timeout_ms) options->timeout_ms = QC_DEFAULT_TIMEOUT_MS;
    if (!options->workers) options->workers = 1;
    if (!options->window_bytes) options->window_bytes = QC_DEFAULT_WINDOW_BYTES;
    if (!options->profile) options->profile = secure_getenv("QCOLL_PROFILE");
    if (!options->placement) options->placement = default_placement();
    if (options->parallel) options->cpus = NULL;
    if (check_options(options)) return QC_ERROR_ARGUMENT;
    options->window_bytes -= options->window_bytes % QC_RING_UNIT_BYTES;
    return QC_OK;
}
