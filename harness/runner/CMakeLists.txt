find_package(benchmark 1.6.1 REQUIRED)

qcoll_lab_part(runner
  SOURCES batch.c cache.c call.c cases.c crew.c crew_local.c data_files.c findings.c gbench.cc
    measure.c rank.c runner.c seat.c staging.c
  LINKS qcoll_baselines qcoll_data qcoll_machine qcoll_results benchmark::benchmark)

if(TARGET qcoll_mpi_static)
  target_sources(qcoll_runner PRIVATE crew_mpi.c)
  target_link_libraries(qcoll_runner PRIVATE qcoll_mpi_static)
else()
  target_sources(qcoll_runner PRIVATE crew_no_mpi.c)
endif()
