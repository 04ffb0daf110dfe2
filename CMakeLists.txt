cmake_minimum_required(VERSION 3.18)
project(qcoll VERSION 0.2.0 LANGUAGES C DESCRIPTION "Quantized collectives on CPUs")

include(scripts/cmake/Missing.cmake)
include(scripts/cmake/Options.cmake)
include(scripts/cmake/Parts.cmake)

add_subdirectory(kernels)
if(QCOLL_HARNESS)
  qcoll_require(build "Or run scripts/bench, which installs them, also without root. \
The library alone needs none of them: -DQCOLL_HARNESS=OFF.")
  enable_language(CXX) # for runner/gbench.cc alone
  set(CMAKE_CXX_STANDARD 17)
  add_subdirectory(harness)
endif()
if(QCOLL_INSTALL AND NOT SKBUILD)
  include(scripts/cmake/Install.cmake)
endif()
