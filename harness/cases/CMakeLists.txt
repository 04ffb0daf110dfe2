qcoll_lab_part(cases
  SOURCES axes.c case.c impls.c operands.c ops.c sample.c user_kernels.c
  LINKS qcoll_base qcoll_baselines qcoll_lab)
