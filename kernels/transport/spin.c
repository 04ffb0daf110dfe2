#include "transport/spin.h"

#include <pthread.h>
#include <unistd.h>

#include "platform/contention.h"

static qc_worker_cpus *cpus_of(const qc_windows *windows, int rank, int worker) {
    return &qc_window_ring(windows, rank, worker)->cpus;
}

void qc_note_worker_cpus(void *argument, int worker) {
    const qc_windows *windows = argument;
    qc_worker_cpus *own = cpus_of(windows, windows->rank, worker);
    qc_cpu_set now;
    bool moved = false;
    for (int word = qc_allowed_cpus(&now); word--;) {
        if (QC_LOAD(&own->words[word]) == now.words[word]) continue;
        QC_STORE(&own->words[word], now.words[word]);
        moved = true;
    }
    QC_STORE(&own->thread, (uint64_t)pthread_self());
    if (moved) atomic_fetch_add(&qc_window_header(windows, windows->rank)->moves, 1);
}

/* A summary of the threads that have published their CPU affinity. `all` is the union of their
 * CPUs. `own_cpus` is how many CPUs one given worker may use, and `threads_on_own` is how many
 * threads are confined to those CPUs. */
typedef struct thread_count {
    qc_cpu_set all;
    int threads;
    int own_cpus;
    int threads_on_own;
} thread_count;

static thread_count count_threads(const qc_windows *windows, int worker) {
    const qc_worker_cpus *own = cpus_of(windows, windows->rank, worker);
    thread_count found = {0};
    const int words = qc_allowed_cpus(&(qc_cpu_set){0});
    for (int word = 0; word < words; word++)
        found.own_cpus += __builtin_popcountll(QC_LOAD(&own->words[word]));

    for (int rank = 0; rank < windows->ranks; rank++) {
        /* Count a thread only once if it runs several consecutive workers. */
        uint64_t previous = 0;
        for (int index = 0; index < windows->workers; index++) {
            const qc_worker_cpus *other = cpus_of(windows, rank, index);
            const uint64_t thread = QC_LOAD(&other->thread);
            if (!thread || thread == previous) continue;
            previous = thread;
            uint64_t elsewhere = 0;
            for (int word = 0; word < words; word++) {
                found.all.words[word] |= QC_LOAD(&other->words[word]);
                elsewhere |= QC_LOAD(&other->words[word]) & ~QC_LOAD(&own->words[word]);
            }
            found.threads++;
            found.threads_on_own += !elsewhere;
        }
    }
    return found;
}

static int64_t choose_spin_ns(const qc_windows *windows, int worker) {
    const thread_count found = count_threads(windows, worker);
    const int cpus = qc_count_cpus(&found.all);
    /* With more threads than CPUs, spinning would only delay the thread that is waited for. */
    if (found.threads > cpus || found.threads_on_own > found.own_cpus) return 0;
    /* Spin only briefly if a cgroup's quota allows fewer CPUs than the threads may run on. Spinning
     * uses up the quota, and Linux then throttles the whole container. */
    return windows->quota_cpus < cpus ? QC_BRIEF_SPIN_NS : QC_FULL_SPIN_NS;
}

static int64_t allowing_for(bool is_contended, int64_t spin_ns) {
    return is_contended ? qc_shorter_ns(spin_ns, QC_CONTENDED_SPIN_NS) : spin_ns;
}

static int64_t last_spin_ns(const qc_windows *windows, int worker) {
    if (windows->spin_us) return windows->spin_us == QC_SPIN_NEVER ? 0 : 1000 * windows->spin_us;
    return allowing_for(qc_was_contended(), cpus_of(windows, windows->rank, worker)->spin_ns);
}

int64_t qc_spin_ns(const qc_windows *windows, int worker) {
    if (windows->spin_us) return last_spin_ns(windows, worker);
    qc_note_worker_cpus((void *)windows, worker);
    uint32_t moves = 0;
    for (int rank = 0; rank < windows->ranks; rank++)
        moves += atomic_load(&qc_window_header(windows, rank)->moves);
    qc_worker_cpus *own = cpus_of(windows, windows->rank, worker);
    if (moves != own->moves_seen) own->spin_ns = choose_spin_ns(windows, worker);
    own->moves_seen = moves;
    return allowing_for(own->spin_ns && qc_is_contended(), own->spin_ns);
}

int64_t qc_spin_start(const void *context, int worker, const _Atomic uint32_t *word,
                      uint32_t seen) {
    const int64_t first_ns = qc_shorter_ns(last_spin_ns(context, worker), QC_BRIEF_SPIN_NS);
    if (first_ns && qc_spin_while(word, seen, first_ns)) return 0;
    const int64_t whole_ns = qc_spin_ns(context, worker);
    return whole_ns - qc_shorter_ns(first_ns, whole_ns);
}

void qc_comm_cpus(const qc_windows *windows, qc_cpu_set *cpus) {
    *cpus = count_threads(windows, 0).all;
}

void qc_warn_if_confined(const qc_windows *windows, const int *pins, qc_warnings *warnings) {
    /* Check worker 0 and only the first unpinned worker after it, since all later unpinned workers
     * have the same CPUs. */
    for (int worker = 0; worker < windows->workers; worker++) {
        if (pins && pins[worker] >= 0) continue;
        const thread_count found = count_threads(windows, worker);
        if (found.threads_on_own > found.own_cpus && found.own_cpus < sysconf(_SC_NPROCESSORS_ONLN))
            qc_warn(
                warnings,
                "%d threads of the communicator are confined to %d CPU%s, as by OMP_PROC_BIND or "
                "taskset, so they take turns; allow them more, or pin them with the option `cpus`",
                found.threads_on_own, found.own_cpus, found.own_cpus == 1 ? "" : "s");
        if (worker) return;
    }
}
