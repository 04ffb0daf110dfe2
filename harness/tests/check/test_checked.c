/* The real collectives under the checker: clean as they are, and caught with each planted fault.
 * QCOLL_TEST_THOROUGH=1 runs 100 seeds per fault and every number of ranks. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "commands/check/checked/check.h"
#include "transport/message.h"

#undef fail /* cmocka has its own */
#include <cmocka.h>

enum { CALLS = 64, ELEMENTS = 64 << 10, SHADOW_BYTES = 1 << 30 };

static bool thorough;
static qc_verdict verdict;

/* The reference protocol has only the first two. */
#define PATTERN(op, type)                                                                          \
    ((qc_step){op, .call = {.elements = ELEMENTS, .format = {.codes = (type)}}})

static qc_series series_of(uint64_t seed, int ranks, qc_protocol protocol) {
    static qc_step patterns[8];
    patterns[0] = PATTERN(QC_ALL_REDUCE, QC_E4M3);
    patterns[1] = PATTERN(QC_REDUCE_SCATTER, QC_E4M3);
    patterns[2] = PATTERN(QC_ALL_REDUCE, QC_TYPE_NONE);
    patterns[3] = PATTERN(QC_REDUCE_SCATTER, QC_TYPE_NONE);
    patterns[4] = PATTERN(QC_ALL_GATHER, QC_TYPE_NONE);
    patterns[5] = PATTERN(QC_BROADCAST, QC_TYPE_NONE);
    patterns[6] = PATTERN(QC_ALL_TO_ALL, QC_TYPE_NONE);
    patterns[7] = PATTERN(QC_BARRIER, QC_TYPE_NONE);
    patterns[4].call.elements /= (size_t)ranks;
    return (qc_series){seed,        ranks, 3,     protocol, QC_ISA_AUTO, patterns, protocol ? 2 : 8,
                       QC_VARY_ALL, CALLS, false, 1};
}

static qc_series across_hosts(uint64_t seed, int ranks, int hosts) {
    qc_series series = series_of(seed, ranks, QC_PROTOCOL_LIBRARY);
    series.hosts = hosts;
    return series;
}

static void check(const qc_series *series, qc_fault fault) {
    qc_verdict_free(&verdict);
    if (qc_check(series, fault, SHADOW_BYTES, &verdict)) fail_msg("%s", qc_last_error());
}

/* ---- Clean runs ---- */

static void expect_clean(qc_series series) {
    check(&series, QC_FAULT_NONE);
    for (int kind = 0; kind < QC_KIND_COUNT; kind++)
        if (verdict.counts[kind])
            fail_msg("%d ranks, %d hosts, %d workers, protocol %d, seed %d: %s", series.ranks,
                     series.hosts, series.workers, series.protocol, (int)series.seed,
                     qc_kinds[kind].name);
    assert_int_equal(verdict.calls_made, qc_series_length(&series));
    assert_true(verdict.ranks_given_up >= (uint32_t)series.ranks - 1);
    assert_true(verdict.accesses > series.calls * (size_t)series.ranks * 3); /* the callers' own */
}

static void the_protocols_are_clean(void **state) {
    (void)state;
    for (int ranks = 1; ranks <= QC_MAX_RANKS; ranks++) {
        if (!thorough && ranks > 5 && ranks != QC_MAX_RANKS) continue;
        for (qc_protocol protocol = 0; protocol <= QC_PROTOCOL_REFERENCE; protocol++) {
            qc_series series = series_of((uint64_t)ranks, ranks, protocol);
            series.workers = 1 + (ranks + 1) % 4;
            if (!thorough && ranks == QC_MAX_RANKS) series.calls = 8;
            expect_clean(series);
        }
    }
}

static void sums_across_hosts_are_clean(void **state) {
    (void)state;
    for (int ranks = 2; ranks <= QC_MAX_RANKS; ranks++) {
        if (ranks > (thorough ? 16 : 5) && ranks != QC_MAX_RANKS) continue;
        for (int hosts = 2; hosts <= ranks; hosts++) {
            if (ranks == QC_MAX_RANKS && hosts != 5 && !(thorough && hosts % 31 == 2)) continue;
            qc_series series = across_hosts((uint64_t)ranks, ranks, hosts);
            series.workers = 1 + (ranks + hosts) % 3;
            if (!thorough && ranks == QC_MAX_RANKS) series.calls = 4;
            expect_clean(series);
        }
    }
}

static void hosts_are_unequal_and_interleaved_but_never_empty(void **state) {
    (void)state;
    const qc_series series = across_hosts(0, 4, 2);
    unsigned deals = 0; /* a bit for each set of ranks that host 1 had */
    for (uint64_t random = 0, tries = 0; tries < 500; tries++) {
        int host_of[4] = {0};
        qc_series_deal(&series, &random, host_of);
        deals |= 1U << (host_of[0] + 2 * host_of[1] + 4 * host_of[2] + 8 * host_of[3]);
    }
    assert_int_equal(deals, 0x7FFE);
}

/* Fixed in turn, so that no combination depends on the draw. */
static void every_op_and_algorithm_is_clean_with_and_without_zero_copy(void **state) {
    (void)state;
    static const qc_step kinds[] = {
        {QC_ALL_REDUCE, .call = {.format = {.codes = QC_E4M3}, .algorithm = QC_ALGORITHM_ONE_SHOT}},
        {QC_ALL_REDUCE, .call = {.format = {.codes = QC_E4M3}, .algorithm = QC_ALGORITHM_TWO_SHOT}},
        {QC_ALL_REDUCE,
         .call = {.format = {.codes = QC_E4M3}, .algorithm = QC_ALGORITHM_HAND_OVER}},
        {QC_REDUCE_SCATTER,
         .call = {.format = {.codes = QC_E4M3}, .algorithm = QC_ALGORITHM_ONE_SHOT}},
        {QC_REDUCE_SCATTER,
         .call = {.format = {.codes = QC_E4M3}, .algorithm = QC_ALGORITHM_HAND_OVER}},
        {QC_ALL_GATHER, .call = {.output_type = QC_BF16, .algorithm = QC_ALGORITHM_ONE_SHOT}},
        {QC_ALL_GATHER, .call = {.output_type = QC_BF16, .algorithm = QC_ALGORITHM_HAND_OVER}},
    };
    enum { KINDS = sizeof kinds / sizeof kinds[0] };
    for (int ranks = 2; ranks <= (thorough ? QC_MAX_RANKS : 4); ranks++) {
        qc_step patterns[2 * KINDS];
        for (int i = 0; i < 2 * KINDS; i++) {
            patterns[i] = kinds[i % KINDS];
            patterns[i].zero_copy = i >= KINDS;
            patterns[i].call.elements = 5000;
            patterns[i].call.input_type = patterns[i].op == QC_ALL_GATHER ? QC_BF16 : QC_E4M3;
        }
        qc_series series = series_of(1, ranks, QC_PROTOCOL_LIBRARY);
        series.patterns = patterns;
        series.calls = series.pattern_count = 2 * KINDS;
        series.vary &= ~(QC_VARY(AXIS_IN) | QC_VARY(AXIS_ALGORITHM) | QC_VARY(AXIS_ZERO_COPY));
        expect_clean(series);
    }
}

/* ---- Faults ---- */

static bool is_race(const qc_explained *f, qc_gap gap) {
    return qc_kinds[f->kind].is_race && f->gap == gap;
}

/* The party that reads, or writes, in a race of a read and a write. */
static const qc_party *reader(const qc_explained *f) {
    return &f->parties[f->kind == QC_WRITE_READ];
}

static const qc_party *writer(const qc_explained *f) {
    return &f->parties[f->kind != QC_WRITE_READ];
}

static bool is_unordered_read(const qc_explained *f) {
    return is_race(f, QC_GAP_NO_EDGE) && f->kind != QC_WRITE_WRITE &&
           reader(f)->rank != writer(f)->rank;
}

static bool shows(qc_fault fault, const qc_explained *f, int faulty) {
    const qc_party *first = &f->parties[0], *last = &f->parties[f->party_count - 1];
    switch (fault) {
    case QC_FAULT_SKIP_WAIT: return is_unordered_read(f) && reader(f)->rank == faulty;
    case QC_FAULT_EARLY_SIGNAL: return is_unordered_read(f) && writer(f)->rank == faulty;
    case QC_FAULT_REUSE_SLOT: return is_unordered_read(f) && writer(f)->call >= reader(f)->call;
    case QC_FAULT_OVERLAP_CHUNKS: /* a step of a hand-over works on several chunks */
        return f->kind == QC_RESULT_OVERLAP && !strcmp(f->buffer, "output") &&
               first->rank == f->owner && last->rank == f->owner &&
               llabs(first->chunk - last->chunk) <= QC_IN_FLIGHT &&

               abs(first->worker - last->worker) == 1;
    case QC_FAULT_SKIP_COPY:
        return (f->kind == QC_NEVER_WRITTEN || f->kind == QC_STALE) && f->owner == faulty;
    case QC_FAULT_SCALE_OVERREAD:
        return f->kind == QC_OUT_OF_BOUNDS && !strcmp(f->buffer, "scales") &&
               last->rank == f->owner && !strcmp(last->action, "reads");
    case QC_FAULT_RELAXED_FLAG: return is_race(f, QC_GAP_RELAXED) && first->rank == faulty;
    case QC_FAULT_NO_FENCE:
        return is_race(f, QC_GAP_NO_FENCE) && first->rank == faulty &&
               !strcmp(first->action, "streams");
    case QC_FAULT_NO_CONFIRM: return f->kind == QC_WRONG_RESULT && first->call > CALLS;
    case QC_FAULT_KEEP_SLOT:
        return f->kind == QC_WRONG_RESULT || f->kind == QC_STALE ||
               (is_unordered_read(f) && !strncmp(f->buffer, "slot", 4));
    case QC_FAULT_FORGET_TURN:
    case QC_FAULT_NO_SWITCH:
    case QC_FAULT_SHORT_IN_RING:
        return is_race(f, QC_GAP_NO_EDGE) && first->rank != last->rank &&
               !strncmp(f->buffer, "slot", 4) && first->call != last->call;
    case QC_FAULT_OWN_LENGTH: return f->kind == QC_FAILED_CALL || f->kind == QC_DEADLOCK;
    case QC_FAULT_SKIP_POLL: return f->kind == QC_PACKET_MISUSE && first->rank == faulty;
    case QC_FAULT_EARLY_COLLECT:
        return (f->kind == QC_NEVER_WRITTEN || f->kind == QC_STALE || f->kind == QC_WRONG_RESULT) &&
               last->rank == faulty;
    case QC_FAULT_NONE:
    case QC_FAULT_COUNT: break;
    }
    return false;
}

static bool verdict_shows(qc_fault fault) {
    for (int kind = 0; kind < QC_KIND_COUNT; kind++)
        for (size_t i = 0; i < verdict.counts[kind]; i++)
            if (shows(fault, &verdict.findings[kind][i], verdict.faulty_rank)) return true;
    return false;
}

static void only_hand_over(qc_series *series) {
    static qc_step patterns[8];
    for (size_t i = 0; i < series->pattern_count; i++) {
        patterns[i] = series->patterns[i];
        patterns[i].call.algorithm = QC_ALGORITHM_HAND_OVER;
    }
    series->patterns = patterns;
    series->vary &= ~QC_VARY(AXIS_ALGORITHM);
}

static void hand_overs_and_short_calls(qc_series *series) {
    /* The race needs a short call right after a hand-over, and in the slot that it used last. */
    series->pattern_count = 4;
    series->calls *= 4;
    only_hand_over(series);
    for (size_t i = 0; i < series->pattern_count; i += 2) {
        series->patterns[i].call.algorithm = QC_ALGORITHM_ONE_SHOT;
        series->patterns[i].call.elements = 1024;
    }
    series->vary &= ~QC_VARY(AXIS_CHUNK);
}

static void only_all_to_all(qc_series *series) {
    series->patterns += 6;
    series->pattern_count = 1;
}

typedef qc_series series_fn(int seed);
static const int some_ranks[] = {2, 3, 4, 8};

static qc_series of_library(int seed) {
    return series_of((uint64_t)seed, some_ranks[seed % 4], QC_PROTOCOL_LIBRARY);
}

static qc_series of_reference(int seed) {
    return series_of((uint64_t)seed, some_ranks[seed % 4], QC_PROTOCOL_REFERENCE);
}

/* With no other call that could show the fault. */
static qc_series of_per_host_sums(int seed) {
    qc_series series = across_hosts((uint64_t)seed, 3 + seed % 4, 2 + seed % 4 % 3);
    series.pattern_count = 4;
    for (size_t i = 0; i < series.pattern_count; i++)
        series.patterns[i].call.sum = QC_SUM_PER_HOST;
    series.vary &= ~QC_VARY(AXIS_SUM);
    return series;
}

static int count_misses(qc_fault fault, const char *name, series_fn *series_for) {
    const int seeds = thorough ? 100 : 8;
    int found = 0;
    for (int seed = 0; seed < seeds; seed++) {
        qc_series series = series_for(seed);
        /* Else it would look for inputs in the wrong place, and be caught before any race. */
        series.ranks_alike = fault == QC_FAULT_SKIP_WAIT;
        if (fault == QC_FAULT_FORGET_TURN) only_hand_over(&series); /* it takes two in a row */
        if (fault == QC_FAULT_SHORT_IN_RING) hand_overs_and_short_calls(&series);
        if (fault == QC_FAULT_OWN_LENGTH) only_all_to_all(&series);
        check(&series, fault);
        if (verdict_shows(fault)) {
            found++;
            continue;
        }
        print_message("missed with seed %d and %d ranks\n", seed, series.ranks);
        for (int kind = 0; kind < QC_KIND_COUNT; kind++)
            if (verdict.counts[kind]) print_message("  but found %s\n", qc_kinds[kind].name);
    }
    print_message("%-14s in %-9s found for %d of %d seeds\n", qc_fault_names[fault], name, found,
                  seeds);
    return seeds - found;
}

static void each_fault_is_found_with_its_kind_and_parties(void **state) {
    (void)state;
    int missed = 0;
    for (qc_fault fault = QC_FAULT_NONE + 1; fault < QC_FAULT_COUNT; fault++) {
        /* The reference and per-host sums share no input or slot. */
        const bool is_general = fault < QC_FAULT_NO_CONFIRM;
        const bool needs_hosts = fault >= QC_FAULT_SKIP_POLL;
        if (!needs_hosts) missed += count_misses(fault, "qcoll", of_library);
        if (is_general) missed += count_misses(fault, "reference", of_reference);
        if (is_general || needs_hosts) missed += count_misses(fault, "per-host", of_per_host_sums);
    }
    assert_int_equal(missed, 0);
}

static uint64_t first_seed_in(qc_series series, int kind, qc_fault fault) {
    for (series.seed = 0; series.seed < 1000; series.seed++) {
        check(&series, fault);
        if (verdict.counts[kind]) return series.seed;
    }
    fail_msg("no seed gives %s", qc_kinds[kind].name);
    return 0;
}

static uint64_t first_seed_with(int kind, qc_fault fault) {
    return first_seed_in(series_of(0, 2, QC_PROTOCOL_LIBRARY), kind, fault);
}

static void a_rank_that_laps_its_peer_is_a_deadlock(void **state) {
    (void)state;
    qc_series barriers = series_of(0, 2, QC_PROTOCOL_LIBRARY);
    barriers.patterns += barriers.pattern_count - 1;
    barriers.pattern_count = 1;
    first_seed_in(barriers, QC_DEADLOCK, QC_FAULT_SKIP_WAIT);
    const qc_explained *deadlock = &verdict.findings[QC_DEADLOCK][0];
    assert_int_equal(deadlock->party_count, 2);
    assert_int_equal(deadlock->parties[0].rank, verdict.faulty_rank);
    assert_int_equal(deadlock->parties[1].rank, 1 - verdict.faulty_rank);
    assert_string_equal(deadlock->parties[1].action, "waits");
}

static void a_stale_read_names_the_call_that_left_the_bytes(void **state) {
    (void)state;
    first_seed_with(QC_STALE, QC_FAULT_EARLY_SIGNAL);
    const qc_explained *stale = &verdict.findings[QC_STALE][0];
    assert_true(stale->parties[0].call < stale->parties[1].call);
}

static void a_race_is_found_even_when_the_bytes_are_right(void **state) {
    (void)state;
    assert_int_equal(first_seed_with(QC_WRITE_READ, QC_FAULT_RELAXED_FLAG), 0);
    assert_int_equal(verdict.counts[QC_WRONG_RESULT], 0);
    first_seed_with(QC_WRONG_RESULT, QC_FAULT_SKIP_COPY);
}

static void the_limit_is_an_error_wherever_it_strikes(void **state) {
    (void)state;
    const qc_series series = series_of(1, 3, QC_PROTOCOL_LIBRARY);
    check(&series, QC_FAULT_NONE);
    for (size_t limit = verdict.shadow_bytes - 1; limit > 0; limit /= 2) {
        qc_verdict_free(&verdict);
        assert_int_equal(qc_check(&series, QC_FAULT_NONE, limit, &verdict), QC_ERROR_MEMORY);
        assert_true(verdict.shadow_exhausted);
    }
}

int main(void) {
    const char *setting = getenv("QCOLL_TEST_THOROUGH");
    thorough = setting && !strcmp(setting, "1");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_fault_is_found_with_its_kind_and_parties),
        cmocka_unit_test(a_rank_that_laps_its_peer_is_a_deadlock),
        cmocka_unit_test(a_stale_read_names_the_call_that_left_the_bytes),
        cmocka_unit_test(a_race_is_found_even_when_the_bytes_are_right),
        cmocka_unit_test(the_limit_is_an_error_wherever_it_strikes),
        cmocka_unit_test(every_op_and_algorithm_is_clean_with_and_without_zero_copy),
        cmocka_unit_test(hosts_are_unequal_and_interleaved_but_never_empty),
        cmocka_unit_test(sums_across_hosts_are_clean),
        cmocka_unit_test(the_protocols_are_clean),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    qc_verdict_free(&verdict);
    return failures;
}
