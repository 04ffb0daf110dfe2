qcoll_lab_part(report
  SOURCES draw.c feed.c
  LINKS qcoll_results)
