qcoll_test(verify LINKS qcoll_runner)
qcoll_test(per_host_oracle LINKS qcoll_data)
qcoll_test(runner LINKS qcoll_runner)
qcoll_test(gbench LINKS qcoll_runner)
set_tests_properties(gbench PROPERTIES ENVIRONMENT
  "BENCHMARK_FILTER=none;BENCHMARK_REPETITIONS=3;BENCHMARK_LIST_TESTS=true;BENCHMARK_DRY_RUN=true")
