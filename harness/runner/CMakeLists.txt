find_package(benchmark 1.6.1 REQUIRED)

qcoll_lab_part(runner
  SOURCES batch.c cache.c call.c cases.c launcher.c launch_local.c data_files.c inspection.c gbench.cc
    explain.c measure.c rank.c runner.c prepare.c seal.c kernel_files.c trial.c
  LINKS qcoll_data benchmark::benchmark)

if(TARGET qcoll_mpi_static)
  target_sources(qcoll_runner PRIVATE launch_mpi.c mpi_baseline.c)
  target_link_libraries(qcoll_runner PRIVATE qcoll_mpi_static)
else()
  target_sources(qcoll_runner PRIVATE launch_no_mpi.c)
endif()
