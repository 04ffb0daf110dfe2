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
# Results must be the same bit for bit in every build. Without -ffp-contract=off, GCC fuses a
# multiply and an add, even if both are intrinsics. -fno-fast-math overrides an enclosing project's
# -ffast-math.
add_compile_options(-fno-fast-math -ffp-contract=off -Wall -Wextra -Wshadow -Wvla)
# Optimize even if an enclosing project sets no build type.
add_compile_options($<$<CONFIG:>:-O3>)
# Skylake and Cascade Lake keep a jump out of their micro-op cache if it touches a 32-byte boundary.
# Pad such jumps, or a loop's speed would depend on where the linker put it.
include(CheckCCompilerFlag)
set(pad_jumps -mbranches-within-32B-boundaries)
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
  set(pad_jumps -Wa,${pad_jumps})
endif()
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  check_c_compiler_flag(${pad_jumps} qcoll_can_pad_jumps)
endif()
if(qcoll_can_pad_jumps)
  add_compile_options($<$<COMPILE_LANGUAGE:C>:${pad_jumps}>)
endif()
if(QCOLL_WERROR)
  add_compile_options(-Werror)
endif()
if(QCOLL_SANITIZE)
  add_compile_options(-fsanitize=${QCOLL_SANITIZE} -fno-sanitize-recover=all -g1)
  add_compile_definitions(QC_SANITIZED)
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
