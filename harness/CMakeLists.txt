find_package(PkgConfig REQUIRED)
pkg_check_modules(json REQUIRED IMPORTED_TARGET json-c)

qcoll_add_parts(base spec machine gbench analysis baseline tensors workload cli)
if(QCOLL_TESTS)
  qcoll_add_parts(tests/spec tests/machine tests/analysis tests/baseline tests/workload tests/fuzz)
endif()
