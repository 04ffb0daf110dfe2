/* Prints the time that a recorded job spent on collectives. Also estimates what tuning would save,
 * from a replay of the job's calls on this host. */
#include <math.h>
#include <time.h>

#include "base/table.h"
#include "base/units.h"
#include "cases/workload/workload.h"

enum { MOST_ROWS = 12 };

/* A job's calls are normally a few times slower than their replay, because of cold caches and
 * sleeping threads. tell_slowdown() warns only if they are slower by more than this factor. */
#define MOST_SLOWDOWN 10.0

/* Only one call is replayed for each set of recorded calls of similar size. This struct holds the
 * totals over such a set. */
typedef struct weighted_call {
    call_totals totals;
    size_t sizes;
    double replayed_seconds, saved_seconds;
} weighted_call;

static weighted_call weigh(const workload *job, const recorded_call *timed) {
    weighted_call sum = {0};
    FOR_EACH (call, job->calls, job->count) {
        if (call->stand_in != timed) continue;
        const size_t elements = timed->c.elements;
        const double calls =
            call->totals.calls * (elements ? (double)call->c.elements / (double)elements : 1);
        call_totals_add(&sum.totals, call->totals);
        sum.sizes++;
        sum.replayed_seconds += calls * timed->replayed_seconds;
        sum.saved_seconds += calls * timed->saved_seconds;
    }
    /* A replay that took longer than the job's own calls means that this host is slower or busier.
     * Scale the saving down by the same ratio, so that it is not overstated. */
    if (sum.replayed_seconds > working_seconds(sum.totals))
        sum.saved_seconds *= working_seconds(sum.totals) / sum.replayed_seconds;
    return sum;
}

static double percent(double part, double whole) {
    return whole > 0 ? fmin(100 * part / whole, 100) : 0;
}

static short_text show_total(double seconds) {
    return isnan(seconds) ? (short_text){"-"}
           : seconds > 0  ? show_time(seconds)
                          : (short_text){"0"};
}

static short_text show_date(int64_t unix_time) {
    short_text shown;
    const time_t when = (time_t)unix_time;
    strftime(shown.text, sizeof shown.text, "%Y-%m-%d %H:%M:%S",
             localtime_r(&when, &(struct tm){0}));
    return shown;
}

static void print_row(const text_table *t, const bench_case *c, const weighted_call *sum) {
    AUTO_FREE char *kind = text_printf("%s", ops[c->op].name);
    if (case_has_data(c)) text_append(&kind, " %s", c->in ? qc_type_names[c->in] : "codes");
    if (c->format.codes)
        text_append(&kind, " as %s", qc_encodings[qc_format_encoding(c->format)].name);
    AUTO_FREE char *size = text_printf("%s", case_has_data(c) ? show_count(c->elements).text : "");
    if (sum->sizes > 1) text_append(&size, " +%zu", sum->sizes - 1);
    table_add_row(t, "%s\t%dx%d\t%s\t%.0f\t%s\t%.0f%%\t%s\t%s", kind, c->ranks, c->workers, size,
                  sum->totals.calls, show_total(sum->totals.seconds).text,
                  percent(sum->totals.waiting_seconds, sum->totals.seconds),
                  show_total(sum->replayed_seconds).text, show_total(sum->saved_seconds).text);
    if (c->reduction) table_add_row(t, "  with reduction=%s", qc_reduction_names[c->reduction]);
    if (c->skew) table_add_row(t, "  with skew=%d", c->skew);
    if (c->sum == QC_SUM_PER_HOST) table_add_row(t, "  with sum=%s", qc_sum_names[c->sum]);
}

/* Prints the table of calls, and returns the totals of those that were replayed. */
static weighted_call print_calls(const workload *job) {
    static const table_column columns[] = {
        {"call", 2, 31, ALIGN_LEFT},
        {"ranks", 1, 6, ALIGN_RIGHT},
        {"elements", 1, 13, ALIGN_RIGHT},
        {"calls", 1, 10, ALIGN_RIGHT},
        {"in job", 1, 8, ALIGN_RIGHT},
        {"waiting", 1, 7, ALIGN_RIGHT},
        {"replayed", 1, 8, ALIGN_RIGHT},
        {"saved", 1, 8, ALIGN_RIGHT},
        {0},
    };
    const text_table t = table_start(stdout, columns);
    weighted_call timed = {0};
    size_t rows = 0;
    FOR_EACH (call, job->calls, job->count) {
        if (call->stand_in != call) continue;
        const weighted_call sum = weigh(job, call);
        if (rows++ < MOST_ROWS) print_row(&t, &call->c, &sum);
        if (isnan(sum.replayed_seconds)) continue;
        call_totals_add(&timed.totals, sum.totals);
        timed.replayed_seconds += sum.replayed_seconds;
        timed.saved_seconds += sum.saved_seconds;
    }
    if (rows > MOST_ROWS) printf("  and %zu more, which the totals include\n", rows - MOST_ROWS);
    if (job->size_ratio > 1)
        printf(
            "  Of %zu kinds and sizes, %zu are replayed. +N means with N more sizes, within %gx.\n",
            job->count, rows, job->size_ratio);
    if (job->unlisted.calls > 0)
        printf("  The record had no room to list %.0f of the calls, with %s.\n",
               job->unlisted.calls, show_total(job->unlisted.seconds).text);
    return timed;
}

/* Appends the percentage of the job's time that went into collectives. Idle time is left out if the
 * record gives it. Otherwise the percentage would be tiny for any server that mostly waits for
 * requests. */
static void append_share(char **text, const workload *job) {
    const double spent = job->all.seconds, span = job->span_seconds, idle = job->idle_seconds;
    if (idle > 0)
        text_append(text,
                    ", %.1f%% of the %s that it was active. That leaves out %s in pauses of "
                    "over a second; if it was at work then, and not idle, the share is %.1f%%.",
                    percent(spent, span - idle), show_total(span - idle).text,
                    show_total(idle).text, percent(spent, span));
    else if (isnan(idle) && span - spent > 1)
        text_append(text,
                    ", at least %.1f%% of the time that it was active: the %s from the first "
                    "to the last include any idle time, which this record does not give.",
                    percent(spent, span), show_total(span).text);
    else
        text_append(text, ", %.1f%% of the %s from the first to the last.", percent(spent, span),
                    show_total(span).text);
}

static void append_jobs(char **text, const workload *job) {
    if (job->jobs > 1)
        text_append(text, " By their times, the record holds %zu jobs, one after another.",
                    job->jobs);
    else if (job->processes > 1)
        text_append(text,
                    " They are from %zu processes, which may be several jobs or the communicators "
                    "of one.",
                    job->processes);
    if (job->processes > 1)
        text_append(text, " Each job adds to a record, so remove it first to see one alone.");
}

static char *tell_spending(const workload *job) {
    char *text = text_printf("The job spends %s on %.0f collective call%s",
                             show_total(job->all.seconds).text, job->all.calls,
                             job->all.calls > 1 ? "s" : "");
    if (job->communicators > 1)
        text_append(&text, ", summed over its communicators.");
    else
        append_share(&text, job);
    append_jobs(&text, job);
    return text;
}

static char *tell_saving(const workload *job, const weighted_call *timed, const char *remedy) {
    if (timed->totals.calls == 0)
        return text_printf("What tuning would save is not known, as no call was replayed. That "
                           "takes a host like the job's, with a core for each worker of each rank, "
                           "and mpirun for calls across hosts.");
    char *text = timed->saved_seconds > 0
                     ? text_printf("%s would save %s, %.1f%% of that.", remedy,
                                   show_time(timed->saved_seconds).text,
                                   percent(timed->saved_seconds, job->all.seconds))
                     : text_printf("%s would save nothing that could be measured.", remedy);
    text_append(&text, " Back to back, and with no rank late, the calls take %s here.",
                show_total(timed->replayed_seconds).text);
    if (timed->totals.calls < job->all.calls)
        text_append(&text, " Not replayed: %.0f of the calls, with %.0f%% of the time.",
                    job->all.calls - timed->totals.calls,
                    fabs(percent(job->all.seconds - timed->totals.seconds, job->all.seconds)));
    if (job->may_share_cores)
        text_append(&text, " If ranks shared cores here, that says little about the job.");
    return text;
}

/* Returns advice if the calls were over MOST_SLOWDOWN times slower in the job than in the replay,
 * or else NULL. Also returns NULL if over 90% of their time in the job was spent waiting for a late
 * rank. */
static char *tell_slowdown(const weighted_call *timed) {
    const double seconds = working_seconds(timed->totals), replayed = timed->replayed_seconds;
    if (!(replayed > 0 && seconds > MOST_SLOWDOWN * replayed) ||
        percent(seconds, timed->totals.seconds) < 10)
        return NULL;
    return text_printf(
        "In the job the calls took %.0f times as long, even without the waiting for a "
        "late rank, and tuning cannot win that back. Most likely the ranks shared "
        "their cores with other programs or threads, or had to wake from sleep: "
        "give each worker a core of its own first.",
        seconds / replayed);
}

static bool left_out_sums_across_hosts(const workload *job) {
    FOR_EACH (call, job->calls, job->count)
        if (call->stand_in == call && isnan(call->replayed_seconds) && case_may_sum_hosts(&call->c))
            return true;
    return false;
}

static char *tell_waiting(const workload *job) {
    const double waiting = percent(job->all.waiting_seconds, job->all.seconds);
    if (waiting < 50)
        return text_printf("The time is mostly not a straggler's: %.0f%% of it is waiting for a "
                           "late rank.",
                           fmin(waiting, 49));
    const double blame = percent(job->latest.seconds, job->all.waiting_seconds);
    char *text = text_printf("The time is mostly a straggler's, which no tuning helps: %.0f%% of "
                             "it is waiting for a late rank.",
                             waiting);
    if (blame > 0)
        text_append(&text, " Rank %d of %d causes the most, %.0f%% of the waiting.",
                    job->latest.rank, job->latest.ranks, blame);
    text_append(&text, " A rank is late if it has more work, or shares its cores.");
    return text;
}

void workload_print(const workload *job, const char *remedy, bool dry_run) {
    if (!job->count) return;
    printf("\nThe record has %zu communicator%s, made %s %s", job->communicators,
           plural(job->communicators), job->last_started > job->first_started ? "from" : "at",
           show_date(job->first_started).text);
    if (job->last_started > job->first_started) printf(" to %s", show_date(job->last_started).text);
    puts(":");
    const weighted_call timed = print_calls(job);
    putchar('\n');
    AUTO_FREE char *spending = tell_spending(job);
    AUTO_FREE char *saving = tell_saving(job, &timed, remedy);
    if (left_out_sums_across_hosts(job))
        text_append(
            &saving,
            " No profile applies to per-host sums across hosts, so only sweep replays those.");
    AUTO_FREE char *slowdown = tell_slowdown(&timed);
    AUTO_FREE char *waiting = tell_waiting(job);
    print_wrapped(stdout, 0, spending);
    if (!dry_run) print_wrapped(stdout, 0, saving);
    if (slowdown) print_wrapped(stdout, 0, slowdown);
    print_wrapped(stdout, 0, waiting);
}
