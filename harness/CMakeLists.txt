find_package(PkgConfig REQUIRED)
pkg_check_modules(json REQUIRED IMPORTED_TARGET json-c)

# A part may include only those before it.
qcoll_add_parts(base layout baselines lab cases options machine data results advice show runner
  workload sweep compare tune check report run commands)
if(QCOLL_TESTS)
  qcoll_add_parts(tests/layout tests/options tests/machine tests/baselines tests/results
    tests/runner tests/tune tests/advice tests/check tests/fuzz)
endif()
