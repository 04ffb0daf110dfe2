qcoll_lab_part(analysis SOURCES
  candidates.c comparison.c context.c format_survey.c matching.c profile_writer.c quoting.c
  race.c result_reader.c result_writer.c rounds.c row_name.c spells.c statistics.c tune_plan.c
  tune_run.c tuner.c
  USES format layout platform profile simd window LINKS qcoll_base qcoll_spec)
