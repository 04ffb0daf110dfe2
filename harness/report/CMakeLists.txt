qcoll_lab_part(report
  SOURCES decision.c draw.c feed.c
  LINKS qcoll_advice qcoll_machine)
