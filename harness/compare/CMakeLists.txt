qcoll_lab_part(compare
  SOURCES compare.c export.c paired.c previous.c table.c
  LINKS qcoll_results qcoll_sweep)
