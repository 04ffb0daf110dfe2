find_package(benchmark 1.6.1 REQUIRED)
qcoll_lab_part(gbench SOURCES gbench.cc LINKS benchmark::benchmark)
target_compile_features(qcoll_gbench PRIVATE cxx_std_17)
