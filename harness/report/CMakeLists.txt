qcoll_lab_part(report
  SOURCES feed.c
  LINKS qcoll_results)
