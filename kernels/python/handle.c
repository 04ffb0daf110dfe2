#include "python/handle.h"

#include <pthread.h>
#include <stdlib.h>

#include "collective/comm.h"
#include "transport/health.h"

enum { BUSY = 1, CLOSED = 2 };

/* A thread sets the BUSY bit of `state` for the length of a call. Meanwhile no other caller may
 * change the fields that are not atomic. */
struct qc_handle {
    atomic_uint state;
    atomic_uint references;
    atomic_bool is_interrupted;
    pthread_t caller;
    qc_comm *comm; /* NULL before joining, and after leaving */
    qc_quantizing quantizing;
    unsigned forks;

    qc_comm_options options;
    qc_interrupt_fn *interrupt;
    void *context;

    qc_status failure; /* once a failure is stored here, every call returns it */
    char reason[QC_MESSAGE_BYTES];
    qc_warnings warnings; /* a copy of the communicator's warnings, made on leaving */
    size_t warned_bytes;
};

/* Goes up by one in the child of each fork(). A handle compares it with its own copy to detect a
 * fork, which is cheaper than calling getpid(). */
static unsigned forks;

static void count_fork(void) {
    forks++;
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, count_fork);
}

const char *qc_handle_error(void) {
    return qc_last_error();
}

qc_status qc_handle_set_error(qc_status status, const char *reason) {
    return qc_fail(status, "%s", reason);
}

/* ---- One call at a time ---- */

/* The interrupt callback that every worker polls while it waits. Only the thread that made the call
 * can run Python's signal handlers, so the other workers just read `is_interrupted`. */
static bool should_stop(void *context) {
    qc_handle *self = context;
    if (self->interrupt && !self->is_interrupted && pthread_equal(self->caller, pthread_self()))
        self->is_interrupted = self->interrupt(self->context);
    return self->is_interrupted || self->state & CLOSED;
}

static void leave(qc_handle *self) {
    if (!self->comm) return;
    snprintf(self->warnings.text, sizeof self->warnings.text, "%s", qc_comm_warnings(self->comm));
    qc_comm_destroy(self->comm);
    self->comm = NULL;
}

static int begin(qc_handle *self) {
    if (self->forks != forks)
        return qc_fail(QC_HANDLE_INHERITED, "a communicator does not survive fork()");
    unsigned state = 0;
    if (!atomic_compare_exchange_strong(&self->state, &state, BUSY))
        return state & CLOSED ? qc_fail(QC_HANDLE_CLOSED, "the communicator is closed")
                              : qc_fail(QC_HANDLE_BUSY, "the communicator is in another call");
    self->caller = pthread_self();
    return QC_OK;
}

static void keep_failure(qc_handle *self, qc_status status) {
    self->failure = status;
    snprintf(self->reason, sizeof self->reason, "%s", qc_last_error());
    /* Ranks on other hosts cannot see the failure in shared memory, so disconnect from them. */
    if (self->comm && self->comm->link) leave(self);
}

static int end(qc_handle *self, qc_status status) {
    /* Store an error that breaks the communicator (QC_ERROR_TIMEOUT and above), so that later calls
     * return it too. Also store any failure to join: a rank that retried and joined during a later
     * call would be one call out of step with the others. */
    if (status && !self->failure && (!self->comm || status >= QC_ERROR_TIMEOUT))
        keep_failure(self, status);
    if (atomic_compare_exchange_strong(&self->state, &(unsigned){BUSY}, 0)) return status;

    leave(self);
    self->state = CLOSED;
    return status == QC_ERROR_INTERRUPTED && !self->is_interrupted
               ? qc_fail(status, "the communicator was closed during the call")
               : status;
}

/* ---- Calls ---- */

int qc_handle_join(qc_handle *self, qc_carrier *carrier, const uint64_t *hosts) {
    const int refusal = begin(self);
    if (refusal) return refusal;
    return end(self, carrier ? qc_comm_create_on_hosts(carrier, hosts, &self->options, &self->comm)
                             : qc_comm_create(&self->options, &self->comm));
}

bool qc_handle_has_joined(const qc_handle *self) {
    return self->comm;
}

/* Applies the handle's quantization settings to a call. Only a sum of at least min_elements floats
 * is quantized, and a reduce-scatter only if each rank's slice is a whole number of groups. All
 * ranks decide alike. */
static void quantize_as_told(const qc_handle *self, qc_translation *made) {
    const qc_quantizing *told = &self->quantizing;
    qc_call *call = &made->call;
    const int ranks = self->options.ranks;
    call->sum = told->sum;
    if (!told->format.codes || call->elements < told->min_elements || ranks == 1 ||
        !qc_is_float(call->input_type) || qc_selects(call->reduction))
        return;
    const size_t group = qc_format_group(told->format);
    for (int rank = 0; made->collective == qc_reduce_scatter && rank < ranks; rank++)
        if ((call->input_counts ? call->input_counts[rank] : call->elements / (size_t)ranks) %
            group)
            return;
    call->format = told->format;
}

int qc_handle_run(qc_handle *self, const qc_request *request) {
    const int refusal = begin(self);
    if (refusal) return refusal;
    qc_translation made;
    qc_status status = self->failure ? qc_fail(self->failure, "%s", self->reason) : QC_OK;
    if (!status && !self->comm) status = qc_comm_create(&self->options, &self->comm);
    if (!status) status = qc_translate(request, self->options.rank, self->options.ranks, &made);
    if (!status) {
        if (request->is_quantized_by_handle) quantize_as_told(self, &made);
        self->comm->windows.timeout_ns = self->options.timeout_ms * QC_MILLISECOND_NS;
        status = made.collective(self->comm, &made.call);
    }
    return end(self, status);
}

/* ---- Creating and closing ---- */

qc_handle *qc_handle_create(const qc_comm_options *options, qc_quantizing quantizing) {
    qc_handle *self = calloc(1, sizeof *self);
    if (!self) return NULL;
    *self = (qc_handle){.references = 1, .quantizing = quantizing, .forks = forks};
    qc_handle_set_interrupt(self, options->interrupt, options->context);
    self->options = *options;
    self->options.interrupt = should_stop;
    self->options.context = self;
    self->options.name = strdup(options->name);
    self->options.profile = strdup(options->profile);
    if (self->options.name && self->options.profile) return self;
    qc_handle_release(self);
    return NULL;
}

qc_handle *qc_handle_retain(qc_handle *self) {
    self->references++;
    return self;
}

void qc_handle_release(qc_handle *self) {
    if (!self || --self->references) return;
    qc_handle_close(self);
    free((void *)self->options.name);
    free((void *)self->options.profile);
    free(self);
}

void qc_handle_set_interrupt(qc_handle *self, qc_interrupt_fn *interrupt, void *context) {
    self->interrupt = interrupt;
    self->context = context;
}

void qc_handle_set_timeout(qc_handle *self, uint32_t timeout_ms) {
    self->options.timeout_ms = timeout_ms;
}

void qc_handle_break(qc_handle *self, const char *reason) {
    if (begin(self)) return;
    qc_set_error("a call failed on rank %d: %s", self->options.rank, reason);
    if (self->comm) qc_health_fail(&self->comm->windows, QC_ERROR_PEER_LOST);
    end(self, QC_ERROR_PEER_LOST);
}

void qc_handle_close(qc_handle *self) {
    /* Do nothing in a forked child: qc_comm_destroy() would wait for worker threads that exist only
     * in the parent. */
    if (self->forks != forks) return;
    /* If a call is in progress, end() leaves the communicator when that call returns. */
    unsigned state = self->state;
    while (!(state & CLOSED) && !atomic_compare_exchange_weak(&self->state, &state, BUSY | CLOSED))
        continue;
    if (state == 0) end(self, QC_OK);
}

char *qc_handle_take_warnings(qc_handle *self) {
    /* Mark the handle as busy, so that no other thread can close it and free the warnings. */
    const int refusal = begin(self);
    if (refusal && (refusal == QC_HANDLE_INHERITED || self->state != CLOSED)) return NULL;
    const char *all = self->comm ? qc_comm_warnings(self->comm) : self->warnings.text;
    const size_t first = self->warned_bytes;
    self->warned_bytes = strlen(all);
    char *lines = self->warned_bytes > first ? strdup(all + first) : NULL;
    if (!refusal) end(self, QC_OK);
    return lines;
}
