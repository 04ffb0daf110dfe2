#include "runner/gbench.h"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <cstring>
#include <vector>

namespace {

// The arguments for run_batch(). They are global because Google Benchmark passes it no context.
struct {
    gbench_batch_fn *batch;
    void *context;
    bool failed;
} current;

void run_batch(benchmark::State &state) {
    while (state.KeepRunningBatch(state.max_iterations)) {
        double seconds = 0;
        if (!current.batch(current.context, state.max_iterations, &seconds)) {
            current.failed = true;
            state.SkipWithError("the batch failed");
            return;
        }
        state.SetIterationTime(seconds);
    }
}

class Collector : public benchmark::BenchmarkReporter {
  public:
    gbench_run last{};

    bool ReportContext(const Context & /*context*/) override {
        return true;
    }

    void ReportRuns(const std::vector<Run> &runs) override {
        for (const Run &run : runs)
            last = {int64_t(run.iterations), run.real_accumulated_time / double(run.iterations)};
    }
};

// Hides the environment variables BENCHMARK_* and V, which are meant for other programs. Google
// Benchmark reads them as it is loaded, and may then complain or exit. So this function runs before
// any library's constructor.
void hide_environment(int /*argc*/, char ** /*argv*/, char **variables) {
    static char unused[] = "QCOLL_UNUSED=";
    for (; *variables; variables++)
        if (!strncmp(*variables, "BENCHMARK_", 10) || !strncmp(*variables, "V=", 2))
            *variables = unused;
}

__attribute__((used, section(".preinit_array"))) auto *const before_loading = hide_environment;

void initialize() {
    static char name[] = "qcoll", *argv[] = {name, nullptr};
    static bool done;
    int argc = 1;
    if (!done) benchmark::Initialize(&argc, argv);
    done = true;
}

} // namespace

bool gbench_repetition(gbench_batch_fn *batch, void *context, int64_t iterations,
                       double min_time_seconds, gbench_run *run) {
    initialize();
    current = {batch, context, false};
    // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the registry owns it.
    auto *entry = benchmark::RegisterBenchmark("case", run_batch);
    entry->UseManualTime()->Repetitions(1);
    if (iterations)
        entry->Iterations(iterations);
    else
        entry->MinTime(std::max(min_time_seconds, 1e-9));

    Collector collector;
    benchmark::RunSpecifiedBenchmarks(&collector, "case");
    benchmark::ClearRegisteredBenchmarks();
    *run = collector.last;
    return !current.failed;
}
