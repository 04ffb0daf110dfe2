add_library(qcoll_test_ranks STATIC events.c ranks.c series.c)
target_include_directories(qcoll_test_ranks PUBLIC .)
target_link_libraries(qcoll_test_ranks PUBLIC qcoll_headers_collective qcoll_static PkgConfig::cmocka)

foreach(name api failure kernel_entries mismatch neighbour ops ordering record routes rule soak)
  qcoll_test(${name} LINKS qcoll_test_ranks)
endforeach()
target_link_options(test_ordering PRIVATE LINKER:--wrap=qc_stream_fence,--wrap=syscall)
target_link_options(test_neighbour PRIVATE LINKER:--wrap=qc_quota_cpus,--wrap=qc_cpu_info
  LINKER:--wrap=qc_is_contended,--export-dynamic)

set(slow 0)
if(QCOLL_SANITIZE OR CMAKE_CROSSCOMPILING OR NOT CMAKE_BUILD_TYPE MATCHES "Rel")
  set(slow 1)
endif()
target_compile_definitions(test_api PRIVATE QCOLL_SLOW_BUILD=${slow})
