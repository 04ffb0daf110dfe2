# Built by `pip install .`; see pyproject.toml.
if(NOT SKBUILD)
  return()
endif()

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
if(SKBUILD_SABI_COMPONENT)
  Python_add_library(qcoll_python MODULE native.c link.c openmp.c)
  target_compile_definitions(qcoll_python PRIVATE Py_LIMITED_API=0x030B0000)
  set_target_properties(qcoll_python PROPERTIES SUFFIX .abi3.so)
else()
  # Before 3.11 the stable ABI has no buffer protocol.
  Python_add_library(qcoll_python MODULE WITH_SOABI native.c link.c openmp.c)
endif()
set_target_properties(qcoll_python PROPERTIES OUTPUT_NAME _native)
target_link_libraries(qcoll_python PRIVATE qcoll_static qcoll_headers_collective ${CMAKE_DL_LIBS})
# Keep this copy of the library apart from any other in the process.
target_link_options(qcoll_python PRIVATE LINKER:--exclude-libs,ALL)
install(TARGETS qcoll_python LIBRARY DESTINATION qcoll COMPONENT python)
