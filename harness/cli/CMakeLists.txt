add_executable(qcoll
  check.c check_cases.c check_output.c compare.c compare_export.c compare_paired.c
  compare_previous.c compare_table.c layout.c layout_explain.c main.c output.c progress.c report.c
  report_feed.c  run.c run_plan.c run_ranks.c sweep.c sweep_replay.c sweep_save.c sweep_time.c table.c
  table_grid.c table_group.c table_rows.c topo.c tune.c tune_table.c)
qcoll_part_headers(cli collective layout)
target_include_directories(qcoll PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(qcoll PRIVATE QCOLL_VERSION="${PROJECT_VERSION}")
target_link_libraries(qcoll PRIVATE
  qcoll_headers_cli qcoll_analysis qcoll_checked qcoll_machine qcoll_spec qcoll_tensors qcoll_workload)

# The default sweep is compiled in, so that the program needs no file beside it.
set(quick ${PROJECT_SOURCE_DIR}/configs/quick.ini)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${quick})
file(READ ${quick} quick_hex HEX)
string(REGEX REPLACE "(..)" "'\\\\x\\1'," quick_bytes "${quick_hex}")
file(CONFIGURE OUTPUT quick_config.inc CONTENT "${quick_bytes}\n")

# Asked at every build, since a commit changes no file that the build depends on.
add_custom_target(qcoll_commit
  COMMAND ${CMAKE_COMMAND} -Dsource=${PROJECT_SOURCE_DIR}
          -Doutput=${CMAKE_CURRENT_BINARY_DIR}/commit.h
          -P ${PROJECT_SOURCE_DIR}/scripts/cmake/Commit.cmake
  BYPRODUCTS ${CMAKE_CURRENT_BINARY_DIR}/commit.h
  COMMENT "Noting the git commit"
  VERBATIM)
add_dependencies(qcoll qcoll_commit)

set(build_type "$<CONFIG>")
if(QCOLL_SANITIZE)
  string(APPEND build_type " with sanitizers")
endif()
set_property(SOURCE sweep_save.c APPEND PROPERTY COMPILE_DEFINITIONS
  QCOLL_COMPILER="${CMAKE_C_COMPILER_ID} ${CMAKE_C_COMPILER_VERSION}"
  QCOLL_BUILD_TYPE="${build_type}")
