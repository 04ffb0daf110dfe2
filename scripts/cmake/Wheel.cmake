# Has pip install the qcoll program beside the Python module. If the program could not be built, pip
# installs missing.txt instead, a list of the missing packages that _qcoll_program.py prints.
set(prefix qcoll/_program)
install(FILES kernels/python/_qcoll_program.py DESTINATION . COMPONENT python)
add_custom_target(qcoll_wheel)
add_dependencies(qcoll_wheel qcoll_python)
if(TARGET qcoll)
  add_dependencies(qcoll_wheel qcoll)
  qcoll_install_program(${prefix}/bin ${prefix}/share COMPONENT python)
  # Users need these headers to compile kernels of their own for the program to time.
  install(FILES kernels/include/qcoll/qcoll.h kernels/include/qcoll/kernel.h
    DESTINATION ${prefix}/include/qcoll COMPONENT python)
elseif(qcoll_missing)
  file(WRITE ${PROJECT_BINARY_DIR}/missing.txt "${qcoll_missing}")
  install(FILES ${PROJECT_BINARY_DIR}/missing.txt DESTINATION ${prefix} COMPONENT python)
endif()
