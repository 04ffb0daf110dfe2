qcoll_lab_part(tune
  SOURCES budget.c candidates.c format_survey.c plan.c profile_writer.c race.c table.c tuner.c
  LINKS qcoll_results)
