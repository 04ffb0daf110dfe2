qcoll_add_parts(format platform simd transport tuning collective)

get_property(objects GLOBAL PROPERTY qcoll_objects)
add_library(qcoll_static STATIC ${objects})
add_library(qcoll_shared SHARED ${objects})
foreach(library qcoll_static qcoll_shared)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME qcoll LINKER_LANGUAGE C)
  target_include_directories(${library} PUBLIC
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
  target_link_libraries(${library} PUBLIC Threads::Threads)
endforeach()
# SOVERSION is independent of the project's version. Raise it only for a change that would break
# programs linked against an earlier release.
set_target_properties(qcoll_shared PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION 0 EXPORT_NAME qcoll)
set_target_properties(qcoll_static PROPERTIES EXPORT_NAME static)

# For a project that builds qcoll as a subdirectory, BUILD_SHARED_LIBS chooses what qcoll::qcoll is.
# The default is static, so that the project's programs run without libqcoll installed.
add_library(qcoll::static ALIAS qcoll_static)
if(BUILD_SHARED_LIBS)
  add_library(qcoll::qcoll ALIAS qcoll_shared)
else()
  add_library(qcoll::qcoll ALIAS qcoll_static)
endif()

qcoll_add_parts(mpi python examples)
if(TARGET qcoll_mpi)
  target_include_directories(qcoll_mpi INTERFACE
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
  set_target_properties(qcoll_mpi PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0 EXPORT_NAME mpi)
  add_library(qcoll::mpi ALIAS qcoll_mpi)
endif()
if(QCOLL_TESTS)
  qcoll_add_parts(tests/platform tests/simd tests/tuning tests/collective tests/mpi tests/compat)
endif()
