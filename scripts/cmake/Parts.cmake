# Each source folder is called a part. A part can include "other/header.h" only if it names the
# other part under USES, so an include that points the wrong way does not compile.

function(qcoll_part_headers name)
  set(root ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${root})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${root}/${name} SYMBOLIC)
  list(TRANSFORM ARGN PREPEND qcoll_headers_)
  add_library(qcoll_headers_${name} INTERFACE)
  target_include_directories(qcoll_headers_${name} INTERFACE
    ${root} ${PROJECT_SOURCE_DIR}/kernels/include)
  target_link_libraries(qcoll_headers_${name} INTERFACE ${ARGN})
endfunction()

# Adds a source folder to libqcoll, as the object library qcoll_NAME.
function(qcoll_library_part name)
  cmake_parse_arguments(arg "" "" "SOURCES;USES" ${ARGN})
  qcoll_part_headers(${name} ${arg_USES})
  add_library(qcoll_${name} OBJECT ${arg_SOURCES})
  target_link_libraries(qcoll_${name} PRIVATE qcoll_headers_${name})
  set_property(GLOBAL APPEND PROPERTY qcoll_objects $<TARGET_OBJECTS:qcoll_${name}>)
endfunction()

# Adds a source folder outside libqcoll, as the static library qcoll_NAME. USES names the folders of
# libqcoll whose headers it includes. LINKS names the libraries that it links to, which are
# third-party or made by other calls of qcoll_lab_part().
function(qcoll_lab_part name)
  cmake_parse_arguments(arg "" "" "SOURCES;USES;LINKS" ${ARGN})
  qcoll_part_headers(${name} ${arg_USES})
  add_library(qcoll_${name} STATIC ${arg_SOURCES})
  target_link_libraries(qcoll_${name} PUBLIC qcoll_headers_${name} ${arg_LINKS} qcoll_static)
endfunction()

# Adds a cmocka test, built from test_NAME.c in the calling file's folder.
function(qcoll_test name)
  cmake_parse_arguments(arg "" "" "SOURCES;USES;LINKS" ${ARGN})
  list(TRANSFORM arg_USES PREPEND qcoll_headers_)
  add_executable(test_${name} ${CMAKE_CURRENT_LIST_DIR}/test_${name}.c ${arg_SOURCES})
  set_target_properties(test_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_link_libraries(test_${name} PRIVATE ${arg_USES} ${arg_LINKS} qcoll_static PkgConfig::cmocka)
  add_test(NAME ${name} COMMAND test_${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endfunction()

# Installs the qcoll program into `bindir`, and its configs, report code and example into `datadir`.
# Further arguments go to install().
function(qcoll_install_program bindir datadir)
  # Keep the RPATH, so that the installed program finds libraries outside the system's folders, such
  # as conda's.
  set_target_properties(qcoll PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS qcoll RUNTIME DESTINATION ${bindir} ${ARGN})
  install(DIRECTORY configs harness/commands/report DESTINATION ${datadir}/qcoll ${ARGN}
    REGEX "(__pycache__|CMakeLists.txt|[.][ch])$" EXCLUDE)
  install(FILES kernels/examples/my_kernel.c DESTINATION ${datadir}/qcoll/examples ${ARGN})
endfunction()

function(qcoll_add_parts)
  foreach(part ${ARGN})
    add_subdirectory(${part})
  endforeach()
endfunction()
