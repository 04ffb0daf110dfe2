qcoll_lab_part(options
  SOURCES axis_list.c config.c expand.c flags.c help.c options.c output_flag.c request.c
  LINKS qcoll_cases)
