#include <inttypes.h>

#include "collective/comm.h"
#include "platform/random.h"
#include "transport/health.h"

/* Timing a call costs a few cache misses, so only a sample of the calls is timed: about one per
 * TIMED_EVERY_NS spent in calls. Calls with the same op, size, types and settings are of one kind,
 * and share a tally. At most MOST_UNTIMED calls of a kind are skipped in a row. */
enum { TIMED_EVERY_NS = 100000, MOST_UNTIMED = 1024 };

qc_tally *qc_record_find(qc_recorder *recorder, qc_op op, const qc_call *call, bool is_uneven) {
    enum { SLOTS = sizeof recorder->index / sizeof *recorder->index };
    const size_t elements = is_uneven ? 0 : call->elements;
    size_t slot = ((elements * QC_OP_COUNT + op) * UINT64_C(0x9e3779b97f4a7c15) >> 40) % SLOTS;
    for (; recorder->index[slot]; slot = (slot + 1) % SLOTS) {
        qc_tally *tally = &recorder->tallies[recorder->index[slot] - 1];
        if (tally->op == op && tally->is_uneven == is_uneven && tally->call.elements == elements &&
            qc_is_same_kind(&tally->call, call))
            return tally;
    }
    const size_t kinds = QC_LOAD(&recorder->kinds);
    if (kinds == QC_RECORD_MAX_KINDS) return &recorder->others;

    qc_tally *tally = &recorder->tallies[kinds];
    *tally = (qc_tally){.next_timed = 1, .op = op, .call = *call, .is_uneven = is_uneven};
    tally->call.elements = elements;
    tally->call.input_counts = tally->call.output_counts = NULL;
    tally->call.input = tally->call.scales = tally->call.output = NULL;
    recorder->index[slot] = (uint16_t)(kinds + 1);
    atomic_store_explicit(&recorder->kinds, kinds + 1, memory_order_release);
    return tally;
}

/* ---- Timing ---- */

/* Returns the place in a rank's window for the time at which it entered the current timed call. The
 * rank writes the time before it sends any message, so rank 0 can read it when the call ends. Two
 * places alternate, which is enough since no rank can be two timed calls ahead of another. */
static qc_arrival *arrival_of(const qc_comm *comm, int local) {
    return &qc_window_ring(&comm->windows, local, 0)->arrivals[comm->recorder->timed % 2];
}

void qc_record_envelopes(const qc_comm *comm, const qc_envelope *const *envelopes) {
    for (int rank = 0; rank < comm->ranks; rank++)
        if (qc_local_rank(comm, rank) < 0) comm->recorder->away_ns[rank] = envelopes[rank]->away_ns;
}

/* Returns when a rank entered the call, by this host's clock, or 0 if unknown. Hosts share no
 * clock, so a remote rank reports the time since its previous call ended. That time is added to the
 * end of the previous call here, since all ranks finish a call at about the same moment. */
static uint64_t came_ns(const qc_comm *comm, int rank) {
    const qc_recorder *recorder = comm->recorder;
    const int local = qc_local_rank(comm, rank);
    if (local < 0)
        return recorder->away_ns[rank] == QC_NOT_SHARED
                   ? 0
                   : QC_LOAD(&recorder->last_ns) + recorder->away_ns[rank];
    const qc_arrival *arrival = arrival_of(comm, local);
    return QC_LOAD(&arrival->number) == recorder->timed ? QC_LOAD(&arrival->time_ns) : 0;
}

/* Adds a timed call to its tally. The call's time is the mean over the ranks, and the time before
 * the last rank arrives counts as waiting. The untimed calls of this kind since the previous timed
 * one are each counted as taking the same time as this call. */
static void add_times(const qc_comm *comm, qc_tally *tally, uint64_t end_ns) {
    qc_recorder *recorder = comm->recorder;
    uint64_t sum_ns = 0, least_ns = UINT64_MAX, longest_ns = 0, ranks = 0;
    int last = 0;
    for (int rank = 0; rank < comm->ranks; rank++) {
        const uint64_t start_ns = came_ns(comm, rank);
        if (!start_ns) continue;
        const uint64_t spent_ns = end_ns - qc_min(start_ns, end_ns);
        if (spent_ns < least_ns) least_ns = spent_ns, last = rank;
        longest_ns = qc_max(longest_ns, spent_ns);
        sum_ns += spent_ns;
        ranks++;
    }
    if (!ranks) return;
    const uint64_t calls = QC_LOAD(&tally->calls) - QC_LOAD(&tally->covered),
                   mean_ns = sum_ns / ranks;
    if (!QC_LOAD(&recorder->first_ns)) QC_STORE(&recorder->first_ns, end_ns - longest_ns);
    qc_counter_add(&recorder->late_ns[last], calls * (mean_ns - least_ns));
    qc_counter_add(&tally->total_ns, calls * mean_ns);
    qc_counter_add(&tally->waiting_ns, calls * (mean_ns - least_ns));
    qc_counter_add(&tally->covered, calls);
    qc_counter_add(&tally->timed, 1);
}

/* Returns how many calls of this kind pass until the next is timed. The gap is random, since a
 * fixed gap could always hit the same layer of a model. The first gaps are short: the first calls
 * have untypical times, and a timed call's time is also counted for every call in the gap before
 * it. */
static uint32_t draw_step(qc_recorder *recorder, const qc_tally *tally) {
    const uint64_t covered = QC_LOAD(&tally->covered);
    const uint64_t mean_ns = QC_LOAD(&tally->total_ns) / (covered + 1) + 1;
    const uint64_t most = qc_min(qc_min(2 * (TIMED_EVERY_NS / mean_ns), covered / 8), MOST_UNTIMED);
    return 1 + (uint32_t)(qc_random_next(&recorder->random) % (most + 1));
}

static void note_end(const qc_comm *comm, qc_tally *tally, bool in_place) {
    const uint64_t end_ns = (uint64_t)qc_now_ns();
    QC_STORE(&tally->in_place, in_place);
    QC_STORE(&tally->zero_copy, comm->plan->zero_copy);
    if (comm->rank == 0) add_times(comm, tally, end_ns);
    QC_STORE(&comm->recorder->last_ns, end_ns);
    /* Across hosts every call is timed. On one host, rank 0 chooses the gap to the next timed call.
     * If rank 0 does not record, the gap is 0 and no more calls are timed. */
    tally->next_timed += comm->link ? 1 : QC_LOAD(&arrival_of(comm, 0)->step);
}

void qc_record_time(qc_comm *comm, void (*run)(qc_comm *), bool in_place) {
    qc_recorder *recorder = comm->recorder;
    qc_tally *tally = comm->plan->tally;
    recorder->timed++;
    qc_arrival *own = arrival_of(comm, comm->windows.rank);
    if (comm->rank == 0) QC_STORE(&own->step, draw_step(recorder, tally));
    const uint64_t start_ns = (uint64_t)qc_now_ns(), left_ns = QC_LOAD(&recorder->last_ns);
    QC_STORE(&own->time_ns, start_ns);
    QC_STORE(&own->number, recorder->timed);
    if (comm->link) comm->plan->envelope.away_ns = left_ns ? start_ns - left_ns : QC_NOT_SHARED;

    QC_STORE(&recorder->is_timing, true);
    run(comm);
    if (qc_health_is_good(&comm->windows)) note_end(comm, tally, in_place);
    atomic_store_explicit(&recorder->is_timing, false, memory_order_release);
}

/* ---- As text ---- */

/* Prints the size of a tally's calls. For calls with unequal slices, it prints the mean length of
 * an input, rounded up to whole groups, and `skew`: the percentage by which the longest slice
 * exceeds the mean slice. */
static void print_size(const qc_tally *tally, size_t ranks, FILE *stream) {
    const qc_call *call = &tally->call;
    const size_t total = QC_LOAD(&tally->total);
    if (!tally->is_uneven || !total) {
        fprintf(stream, " elements=%zu", call->elements);
        return;
    }
    const size_t mean = qc_divide_up(total, ranks * QC_LOAD(&tally->calls));
    const double slices = (double)(qc_ops[tally->op]->scatters ? ranks * ranks : ranks);
    const double ratio = (double)QC_LOAD(&tally->longest) * slices / (double)total;
    fprintf(stream, " elements=%zu skew=%.0f",
            qc_round_up(mean, call->format.codes ? qc_format_group(call->format) : 1),
            ratio > 1.01 ? 100 * (ratio - 1) : 1);
}

/* Prints a kind of call as KEY=VALUE pairs, named like qcoll's flags. Defaults are left out. */
static void print_kind(const qc_tally *tally, int ranks, FILE *stream) {
    const qc_call *call = &tally->call;
    const qc_format format = call->format;
    fprintf(stream, "  call op=%s", qc_op_names[tally->op]);
    if (!qc_has_data(tally->op)) return;
    print_size(tally, (size_t)ranks, stream);
    fprintf(stream, " in=%s out=%s",
            qc_is_plain(call->input_type) ? qc_type_names[call->input_type] : "codes",
            qc_type_names[call->output_type]);
    if (format.codes)
        fprintf(stream, " format=%s scale=%s group=%u", qc_type_names[format.codes],
                qc_scale_names[format.scale], qc_format_group(format));
    if (format.codes && format.mx_rule == QC_MX_FLOOR) fputs(" mx-rule=floor", stream);
    if (call->reduction && qc_ops[tally->op]->sums)
        fprintf(stream, " reduction=%s", qc_reduction_names[call->reduction]);
    if (call->sum && qc_ops[tally->op]->sums) fprintf(stream, " sum=%s", qc_sum_names[call->sum]);
    if (call->chunk_elements) fprintf(stream, " chunk=%zu", call->chunk_elements);
    if (call->active_workers) fprintf(stream, " active-workers=%d", call->active_workers);
    if (call->algorithm) fprintf(stream, " algorithm=%s", qc_algorithm_names[call->algorithm]);
    if (call->store) fprintf(stream, " store=%s", qc_store_names[call->store]);
    if (QC_LOAD(&tally->in_place)) fputs(" in-place=on", stream);
    if (QC_LOAD(&tally->zero_copy)) fputs(" zero-copy=on", stream);
}

typedef struct totals {
    uint64_t calls, timed;
    double ns, waiting_ns;
} totals;

/* Adds one kind of call to the totals. The calls after the last timed one are assumed to have taken
 * the mean time. */
static void add_tally(totals *sum, const qc_tally *tally) {
    const uint64_t covered = QC_LOAD(&tally->covered), calls = QC_LOAD(&tally->calls);
    if (!covered) return;
    const uint64_t total_ns = QC_LOAD(&tally->total_ns);
    const double scale = (double)calls / (double)covered;
    sum->calls += calls;
    sum->timed += QC_LOAD(&tally->timed);
    sum->ns += (double)total_ns * scale;
    sum->waiting_ns += (double)qc_min(QC_LOAD(&tally->waiting_ns), total_ns) * scale;
}

static void print_totals(totals sum, FILE *stream) {
    fprintf(stream, " calls=%" PRIu64 " timed=%" PRIu64 " ns=%.0f waiting-ns=%.0f\n", sum.calls,
            sum.timed, sum.ns, sum.waiting_ns);
}

static void print_calls(const qc_recorder *recorder, int ranks, size_t most_kinds, FILE *stream) {
    totals others = {0};
    add_tally(&others, &recorder->others);
    const size_t kinds = atomic_load(&recorder->kinds);
    for (size_t kind = 0; kind < kinds; kind++) {
        totals own = {0};
        add_tally(kind < most_kinds ? &own : &others, &recorder->tallies[kind]);
        if (!own.calls) continue;
        print_kind(&recorder->tallies[kind], ranks, stream);
        print_totals(own, stream);
    }
    if (!others.calls) return;
    fputs("  others", stream);
    print_totals(others, stream);
}

void qc_record_print(const qc_comm *comm, uint64_t idle_ns, size_t most_kinds, FILE *stream) {
    const qc_recorder *recorder = comm->recorder;
    const uint64_t first_ns = QC_LOAD(&recorder->first_ns), last_ns = QC_LOAD(&recorder->last_ns);
    const uint64_t span_ns = last_ns - qc_min(first_ns, last_ns);
    fprintf(stream, " span-ns=%" PRIu64 " idle-ns=%" PRIu64 " ranks=%d workers=%d%s%s", span_ns,
            qc_min(idle_ns, span_ns), comm->ranks, comm->windows.workers,
            comm->link ? " launch=mpi" : "", *comm->placement ? " place=" : "");
    for (const char *letter = comm->placement; *letter; letter++)
        if (*letter > ' ' && *letter != '#') fputc(*letter, stream);
    fputc('\n', stream);
    print_calls(recorder, comm->ranks, most_kinds, stream);
    for (int rank = 0; rank < comm->ranks; rank++)
        if (QC_LOAD(&recorder->late_ns[rank]))
            fprintf(stream, "  late rank=%d waiting-ns=%" PRIu64 "\n", rank,
                    QC_LOAD(&recorder->late_ns[rank]));
}
