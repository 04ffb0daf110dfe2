qcoll_lab_part(commands
  SOURCES
    check/cases.c check/command.c check/output.c
    compare/compare.c compare/export.c compare/faults.c
    compare/paired.c compare/previous.c compare/table.c
    layout.c
    report/decision.c report/feed.c report/feed_series.c report/feed_settings.c report/report.c
    run/plan.c run/run.c
    show/answer.c show/csv.c show/host.c show/show.c show/table.c show/table_columns.c
    show/table_rows.c
    sweep/findings.c sweep/progress.c sweep/replay.c sweep/resume.c sweep/save.c sweep/saving.c
    sweep/sweep.c sweep/time.c
    topo/measure.c topo/topo.c
    tune/budget.c tune/collectives.c tune/config_writer.c tune/format_survey.c
    tune/format_table.c tune/kernels.c tune/plan.c tune/profile_writer.c
    tune/table.c tune/timing.c tune/tune.c tune/tuner.c tune/weights.c
  LINKS qcoll_results qcoll_runner qcoll_checked)
target_include_directories(qcoll_commands PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
add_subdirectory(check/checked)

add_executable(qcoll main.c)
target_link_libraries(qcoll PRIVATE qcoll_commands)

# The default sweep is compiled in, so that the program needs no file beside it.
set(quick ${PROJECT_SOURCE_DIR}/configs/quick.ini)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${quick})
file(READ ${quick} quick_hex HEX)
string(REGEX REPLACE "(..)" "'\\\\x\\1'," quick_bytes "${quick_hex}")
file(CONFIGURE OUTPUT quick_config.inc CONTENT "${quick_bytes}\n")

# Looks up the git commit at every build, since committing changes no file that CMake tracks.
add_custom_target(qcoll_commit
  COMMAND ${CMAKE_COMMAND} -Dsource=${PROJECT_SOURCE_DIR}
          -Doutput=${CMAKE_CURRENT_BINARY_DIR}/commit.h
          -P ${PROJECT_SOURCE_DIR}/scripts/cmake/Commit.cmake
  BYPRODUCTS ${CMAKE_CURRENT_BINARY_DIR}/commit.h
  COMMENT "Noting the git commit"
  VERBATIM)
add_dependencies(qcoll_commands qcoll_commit)

set(build_type "$<CONFIG>")
if(QCOLL_SANITIZE)
  string(APPEND build_type " with sanitizers")
endif()
set_property(SOURCE sweep/save.c APPEND PROPERTY COMPILE_DEFINITIONS
  QCOLL_COMPILER="${CMAKE_C_COMPILER_ID} ${CMAKE_C_COMPILER_VERSION}"
  QCOLL_BUILD_TYPE="${build_type}")
