qcoll_lab_part(run
  SOURCES plan.c ranks.c
  LINKS qcoll_data qcoll_machine)
