qcoll_lab_part(workload
  SOURCES accuracy.c batch.c cache.c call.c cases.c crew.c crew_local.c data_files.c findings.c
          inputs.c measure.c operands.c rank.c runner.c seat.c staging.c verify.c
  USES collective
  LINKS qcoll_analysis qcoll_baseline qcoll_gbench qcoll_machine qcoll_spec qcoll_tensors m)

if(TARGET qcoll_mpi_static)
  target_sources(qcoll_workload PRIVATE crew_mpi.c)
  target_link_libraries(qcoll_workload PRIVATE qcoll_mpi_static)
else()
  target_sources(qcoll_workload PRIVATE crew_no_mpi.c)
endif()
