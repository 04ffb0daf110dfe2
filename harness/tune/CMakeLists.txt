qcoll_lab_part(tune
  SOURCES budget.c format_survey.c knobs.c plan.c profile_writer.c table.c timing.c tune.c
    tuner.c
  LINKS qcoll_runner)
