cmake_minimum_required(VERSION 3.18)
project(qcoll VERSION 0.3.0 LANGUAGES C DESCRIPTION "Quantized collectives on CPUs")

include(scripts/cmake/Missing.cmake)
include(scripts/cmake/Options.cmake)
include(scripts/cmake/Parts.cmake)

add_subdirectory(kernels)
if(SKBUILD AND QCOLL_HARNESS)
  # Under pip (SKBUILD), missing packages are no error: the library is installed without the
  # program.
  qcoll_find_missing(qcoll_missing build)
endif()
if(QCOLL_HARNESS AND NOT qcoll_missing)
  qcoll_require(build "Or run scripts/bench, which installs them, also without root. \
The library alone needs none of them: -DQCOLL_HARNESS=OFF.")
  enable_language(CXX) # only harness/runner/gbench.cc is C++
  set(CMAKE_CXX_STANDARD 17)
  add_subdirectory(harness)
endif()
if(SKBUILD)
  include(scripts/cmake/Wheel.cmake)
elseif(QCOLL_INSTALL)
  include(scripts/cmake/Install.cmake)
endif()
