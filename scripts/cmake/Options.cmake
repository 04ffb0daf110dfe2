string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" qcoll_is_top_level)

option(QCOLL_HARNESS "Build the qcoll program" ${qcoll_is_top_level})
option(QCOLL_TESTS "Build the tests (needs cmocka)" OFF)
option(QCOLL_MPI "Use MPI if it is installed" ${qcoll_is_top_level})
option(QCOLL_INSTALL "Add the install rules" ${qcoll_is_top_level})
option(QCOLL_WERROR "Treat warnings as errors" OFF)
set(QCOLL_SANITIZE "" CACHE STRING "A list for -fsanitize=, such as address,undefined")

if(qcoll_is_top_level AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_compile_definitions(_GNU_SOURCE)
# GCC otherwise fuses even multiply and add intrinsics, which changes the bits. So would the
# -ffast-math of an enclosing project.
add_compile_options(-fno-fast-math -ffp-contract=off -Wall -Wextra -Wshadow -Wvla)
# An enclosing project that sets no build type still gets the kernels that were measured.
add_compile_options($<$<CONFIG:>:-O3>)
if(QCOLL_WERROR)
  add_compile_options(-Werror)
endif()
if(QCOLL_SANITIZE)
  add_compile_options(-fsanitize=${QCOLL_SANITIZE} -fno-sanitize-recover=all -g)
  add_link_options(-fsanitize=${QCOLL_SANITIZE})
endif()

find_package(Threads REQUIRED)
if(QCOLL_MPI)
  find_package(MPI COMPONENTS C)
endif()
if(QCOLL_TESTS)
  qcoll_require(test "Or run scripts/test, which installs them, also without root.")
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
  enable_testing()
endif()
