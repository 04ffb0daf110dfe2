# Programs written against each release, and its headers. They are never edited.
# Each program is built twice, with today's headers and with that release's, and both are
# linked to today's shared library.
function(qcoll_compat_test name release library)
  foreach(test ${name} ${name}_frozen)
    add_executable(test_${test} ${name}.c)
    target_link_libraries(test_${test} PRIVATE ${library})
    set_target_properties(test_${test} PROPERTIES
      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    add_test(NAME ${test} COMMAND test_${test})
  endforeach()
  target_include_directories(test_${name}_frozen BEFORE PRIVATE headers-${release})
endfunction()

qcoll_test(abi_0_2)
qcoll_compat_test(api_0_2 0.2 qcoll_shared)
qcoll_compat_test(api_0_3 0.3 qcoll_shared)
if(TARGET qcoll_mpi)
  qcoll_compat_test(api_mpi_0_2 0.2 qcoll_mpi) # one rank here; scripts/ci/test-install starts two
endif()
