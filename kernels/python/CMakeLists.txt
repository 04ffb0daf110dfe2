# This folder is built only by `pip install .`; see pyproject.toml.
if(NOT SKBUILD)
  return()
endif()

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
set(sources arrays.c collectives.c communicator.c handle.c joining.c module.c openmp.c operands.c request.c
  ../torch/operators.c)
if(SKBUILD_SABI_COMPONENT)
  Python_add_library(qcoll_python MODULE ${sources})
  target_compile_definitions(qcoll_python PRIVATE Py_LIMITED_API=0x030B0000)
  set_target_properties(qcoll_python PROPERTIES SUFFIX .abi3.so)
else()
  # Before Python 3.11 the stable ABI has no buffer protocol, so build for this version only.
  Python_add_library(qcoll_python MODULE WITH_SOABI ${sources})
endif()
set_target_properties(qcoll_python PROPERTIES OUTPUT_NAME _native)
target_include_directories(qcoll_python PRIVATE ..)
# On x86, GCC clears a call's structs with string instructions, each of which takes about 25 ns.
include(CheckCCompilerFlag)
check_c_compiler_flag(-mstringop-strategy=libcall QCOLL_HAS_STRINGOP_STRATEGY)
if(QCOLL_HAS_STRINGOP_STRATEGY)
  target_compile_options(qcoll_python PRIVATE -mstringop-strategy=libcall)
endif()
target_link_libraries(qcoll_python PRIVATE qcoll_static qcoll_headers_collective ${CMAKE_DL_LIBS})
# Compile operators.c with -fexceptions, since torch throws C++ exceptions through its functions.
set_source_files_properties(../torch/operators.c PROPERTIES COMPILE_OPTIONS -fexceptions)
# --exclude-libs hides this module's copy of libqcoll from any other copy in the process. The fixed
# soname lets the torch backend link to this module, which Python has loaded before the backend.
target_link_options(qcoll_python PRIVATE LINKER:--exclude-libs,ALL LINKER:-soname,qcoll_native)
install(TARGETS qcoll_python LIBRARY DESTINATION qcoll COMPONENT python)

# Install the sources from which qcoll/_torch/compiled.py compiles the torch backend.
set(into qcoll/_torch/source)
install(DIRECTORY ../torch/backend/ DESTINATION ${into} COMPONENT python)
install(FILES ../include/qcoll/qcoll.h DESTINATION ${into}/qcoll COMPONENT python)
foreach(header collective/join_hosts.h collective/link.h python/handle.h python/request.h
    transport/message.h)
  get_filename_component(folder ${header} DIRECTORY)
  install(FILES ../${header} DESTINATION ${into}/${folder} COMPONENT python)
endforeach()
