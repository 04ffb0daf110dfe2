qcoll_lab_part(compare
  SOURCES export.c paired.c previous.c table.c
  LINKS qcoll_results)
