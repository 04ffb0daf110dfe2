# Makes pip install the qcoll program beside the Python module. If the program's system packages are
# missing, pip installs missing.txt instead. That file lists the packages, and _qcoll_program.py
# prints it when the user runs `qcoll`.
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
