qcoll_lab_part(tune
  SOURCES axis_search.c budget.c kernel_output.c kernel_tuning.c format_survey.c knobs.c plan.c profile_writer.c
    size_range.c table.c timing.c tune.c tuner.c weights.c
  LINKS qcoll_advice qcoll_runner qcoll_workload)
