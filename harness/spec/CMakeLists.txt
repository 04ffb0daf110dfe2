pkg_check_modules(inih REQUIRED IMPORTED_TARGET inih)

qcoll_lab_part(spec
  SOURCES axes.c axis_list.c case.c config.c expand.c flags.c help.c options.c request.c words.c
  USES format profile simd
  LINKS qcoll_base PkgConfig::inih)
