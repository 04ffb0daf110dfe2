qcoll_lab_part(sweep
  SOURCES findings.c replay.c save.c saving.c sweep.c time.c
  LINKS qcoll_runner qcoll_show qcoll_workload)
target_include_directories(qcoll_sweep PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

# Asked at every build, since a commit changes no file that the build depends on.
add_custom_target(qcoll_commit
  COMMAND ${CMAKE_COMMAND} -Dsource=${PROJECT_SOURCE_DIR}
          -Doutput=${CMAKE_CURRENT_BINARY_DIR}/commit.h
          -P ${PROJECT_SOURCE_DIR}/scripts/cmake/Commit.cmake
  BYPRODUCTS ${CMAKE_CURRENT_BINARY_DIR}/commit.h
  COMMENT "Noting the git commit"
  VERBATIM)
add_dependencies(qcoll_sweep qcoll_commit)

set(build_type "$<CONFIG>")
if(QCOLL_SANITIZE)
  string(APPEND build_type " with sanitizers")
endif()
set_property(SOURCE save.c APPEND PROPERTY COMPILE_DEFINITIONS
  QCOLL_COMPILER="${CMAKE_C_COMPILER_ID} ${CMAKE_C_COMPILER_VERSION}"
  QCOLL_BUILD_TYPE="${build_type}")
