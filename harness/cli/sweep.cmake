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
          -P ${CMAKE_CURRENT_SOURCE_DIR}/sweep_commit.cmake.in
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
