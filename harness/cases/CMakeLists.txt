qcoll_lab_part(cases
  SOURCES axes.c case.c operands.c
  USES collective LINKS qcoll_base)
