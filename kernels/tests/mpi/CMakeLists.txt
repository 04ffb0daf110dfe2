if(NOT TARGET qcoll_mpi)
  return()
endif()

add_executable(test_hosts hosts.c)
target_link_libraries(test_hosts PRIVATE qcoll_mpi_static qcoll_test_ranks)
set_target_properties(test_hosts PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_test(NAME hosts COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 4 $<TARGET_FILE:test_hosts>)
set(environment
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_mpi_yield_when_idle=1
  OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
  ASAN_OPTIONS=detect_leaks=0) # Open MPI keeps memory until exit
set_tests_properties(hosts PROPERTIES TIMEOUT 300 ENVIRONMENT "${environment}")
