#include "gbench/gbench.h"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <string>
#include <vector>

namespace {

// Google Benchmark takes plain functions, so the batch in hand reaches it through here.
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
            last = {run.iterations, run.real_accumulated_time / double(run.iterations)};
    }
};

// Flags that are not given take their values from BENCHMARK_* in the environment, which must not
// change what qcoll measures or writes. Versions that lack a flag pass over it.
void initialize() {
    static std::string flags[] = {"qcoll",
                                  "--benchmark_dry_run=false",
                                  "--benchmark_out=",
                                  "--benchmark_format=console",
                                  "--benchmark_list_tests=false",
                                  "--benchmark_min_warmup_time=0",
                                  "--benchmark_perf_counters="};
    static std::vector<char *> argv;
    if (!argv.empty()) return;
    for (std::string &flag : flags)
        argv.push_back(flag.data());
    int argc = int(argv.size());
    benchmark::Initialize(&argc, argv.data());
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
