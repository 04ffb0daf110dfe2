if(NOT QCOLL_TESTS)
  return()
endif()

add_executable(example_all_reduce all_reduce.c)
target_link_libraries(example_all_reduce PRIVATE qcoll_static)
set_target_properties(example_all_reduce PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_library(example_my_kernel MODULE my_kernel.c)
target_include_directories(example_my_kernel PRIVATE ../include)

add_test(NAME example COMMAND sh -c [["$@" example-$$ 1 2 & "$@" example-$$ 0 2; wait]] sh
  ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:example_all_reduce>)
set_tests_properties(example PROPERTIES PASS_REGULAR_EXPRESSION "the sum is 3\n.*the sum is 3\n")
