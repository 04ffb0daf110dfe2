find_package(PkgConfig REQUIRED)
pkg_check_modules(json REQUIRED IMPORTED_TARGET json-c)

# Each folder may include headers only from the folders listed before it.
qcoll_add_parts(base machine cases data runner results commands)
if(QCOLL_TESTS)
  qcoll_add_parts(tests/machine tests/cases tests/runner tests/results tests/tune tests/check
    tests/fuzz tests/made_up)
endif()
