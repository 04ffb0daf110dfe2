qcoll_lab_part(results
  SOURCES comparison.c context.c matching.c result_reader.c result_writer.c rounds.c row_name.c
    round_selection.c statistics.c
  LINKS qcoll_options)
