# Programs written against each release. They are never edited: a new release adds its own.
add_executable(test_api_0_1 api_0_1.c)
target_link_libraries(test_api_0_1 PRIVATE qcoll_shared)
set_target_properties(test_api_0_1 PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_test(NAME api_0_1 COMMAND test_api_0_1)

qcoll_test(abi_0_1)

if(TARGET qcoll_mpi)
  # One rank here; scripts/test-install starts two.
  add_executable(test_api_mpi_0_1 api_mpi_0_1.c)
  target_link_libraries(test_api_mpi_0_1 PRIVATE qcoll_mpi)
  set_target_properties(test_api_mpi_0_1 PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME api_mpi_0_1 COMMAND test_api_mpi_0_1)
endif()
