qcoll_lab_part(workload
  SOURCES choose.c read.c summary.c
  LINKS qcoll_options)
