pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc>=2.4)
pkg_check_modules(numa REQUIRED IMPORTED_TARGET numa)

qcoll_lab_part(machine
  SOURCES
    conditions.c counters.c describe.c load.c memory.c node_pairs.c nodes.c number_list.c place.c
    policy.c probe.c topology.c
    layout/algebra.c layout/layout.c layout/notation.c
  LINKS qcoll_base PkgConfig::hwloc PkgConfig::numa)
