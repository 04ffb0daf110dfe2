qcoll_lab_part(compare
  SOURCES builds.c compare.c export.c faults.c paired.c previous.c table.c
  LINKS qcoll_results qcoll_sweep)
