qcoll_lab_part(run
  SOURCES plan.c run.c
  LINKS qcoll_data qcoll_machine)
