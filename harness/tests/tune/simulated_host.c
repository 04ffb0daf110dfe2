#include "simulated_host.h"

#include <math.h>

#include "cases/operands.h"
#include "commands/tune/kind.h"
#include "platform/random.h"
#include "platform/sizes.h"
#include "tuning/rule.h"

static size_t slice_of(const bench_case *c, qc_algorithm algorithm) {
    return algorithm == QC_ALGORITHM_TWO_SHOT ? qc_divide_up(c->elements, (size_t)c->ranks)
                                              : c->elements;
}

static qc_tuning resolve(const bench_case *c) {
    const qc_job job = job_of(c);
    qc_tuning tuning = tuning_of(c);
    qc_plan plan;
    if (plan_of(c, tuning.algorithm, &plan)) tuning.algorithm = plan.tuning.algorithm;
    if (!tuning.store) tuning.store = QC_STORE_CACHED;
    if (!tuning.active_workers) tuning.active_workers = qc_auto_workers(&job, c->elements);
    const size_t slice = slice_of(c, tuning.algorithm);
    if (c->chunk == CHUNK_DYNAMIC)
        tuning.chunk_elements = qc_upstream_chunk(slice, c->workers, c->out);
    if (!tuning.chunk_elements)
        tuning.chunk_elements = qc_balanced_chunk(slice, tuning.active_workers, 256, 64 << 10);
    tuning.active_workers =
        (int)qc_min((size_t)tuning.active_workers, qc_divide_up(slice, tuning.chunk_elements));
    return tuning;
}

/* Each chunk costs a handshake, long ones fall out of the cache, memory feeds at most 11 workers,
 * each worker costs its start, and streaming pays for large outputs only. */
double true_seconds(const simulated_host *host, const bench_case *c) {
    if (host->flat || host->samples < host->flat_until) return 1e-4;
    const qc_tuning tuning = resolve(c);
    const bool two_shot = tuning.algorithm == QC_ALGORITHM_TWO_SHOT;
    const size_t slice = slice_of(c, tuning.algorithm);
    const double chunk = (double)qc_min(tuning.chunk_elements, slice),
                 workers = tuning.active_workers;
    const double turns = ceil((double)qc_divide_up(slice, tuning.chunk_elements) / workers);
    const double streaming = tuning.store == QC_STORE_STREAM_ALL ? 1.3
                             : tuning.store == QC_STORE_CACHED   ? 1
                             : c->elements >= 2 << 20            ? 0.85
                                                                 : 1.2;
    double element_seconds = 1e-10 * c->ranks * (two_shot ? 2 : 1) * streaming *
                             fmax(1, workers / 11) * (1 + 0.12 * fmax(0, log2(chunk / 8192)));
    if (c->format.codes)
        element_seconds *=
            host->quantizing_factor *
            (double)(qc_codes_bytes(c->format, 1024) + qc_scales_bytes(c->format, 1024)) / 2048;
    return 1e-6 + 2e-7 * workers + turns * (chunk * element_seconds + (two_shot ? 6e-7 : 3e-7));
}

double best_seconds(const simulated_host *host, const bench_case *c) {
    double best = INFINITY;
    qc_tuning each = {0};
    for (each.algorithm = QC_ALGORITHM_ONE_SHOT; each.algorithm <= QC_ALGORITHM_TWO_SHOT;
         each.algorithm++)
        for (each.store = QC_STORE_CACHED; each.store <= QC_STORE_STREAM_ALL; each.store++)
            for (each.active_workers = 1; each.active_workers <= c->workers; each.active_workers++)
                for (each.chunk_elements = 512; each.chunk_elements < 1 << 18;
                     each.chunk_elements += each.chunk_elements / 4) {
                    const bench_case tuned = case_with_tuning(c, each);
                    best = fmin(best, true_seconds(host, &tuned));
                }
    return best;
}

static double normal(uint64_t *random) {
    const double radius = sqrt(-2 * log(1 - qc_random_unit(random)));
    return radius * cos(2 * M_PI * qc_random_unit(random));
}

static double snr_db_of(qc_format format) {
    if (!format.codes) return 55;
    if (format.codes == QC_INT8) return 50 - log2(format.group_elements);
    return format.codes == QC_E2M1 ? 18 : 30;
}

static bool measure(void *context, const bench_case *c, double min_time_seconds, sample *result) {
    simulated_host *host = context;
    if (++host->samples == host->stop_after) return false;
    host->drift = 0.99 * host->drift + 0.2 * host->noise * normal(&host->random);
    const bool burst = qc_random_unit(&host->random) < 0.08;
    const double error =
        host->noise * (normal(&host->random) + burst * 15 * qc_random_unit(&host->random));
    *result = (sample){
        .seconds = true_seconds(host, c) * exp(host->drift + error),
        .tuning = resolve(c),
        .isa = QC_ISA_SCALAR,
        .shared_cpus = host->shares_cpus,
    };
    if (c->in != QC_TYPE_NONE) sample_set(result, METRIC_SNR, snr_db_of(c->format));
    host->clock_seconds += 0.003 + fmax(min_time_seconds, result->seconds);
    return true;
}

static bool can_run(void *context, const bench_case *c) {
    (void)context;
    problem why;
    return case_is_valid(c, &why);
}

static double own_clock(void *context) {
    return ((const simulated_host *)context)->clock_seconds;
}

test_bench simulated_bench(simulated_host *host) {
    return (test_bench){host, measure, can_run, own_clock, 0.02, 10, .random = host->random + 1000};
}
