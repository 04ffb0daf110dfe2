qcoll_lab_part(workload
  SOURCES choose.c read.c sections.c summary.c
  LINKS qcoll_options)
