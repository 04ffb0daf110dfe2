qcoll_lab_part(results
  SOURCES
    accuracy_bound.c accuracy_file.c answer.c apply.c best.c
    collection.c comparison.c format_advice.c history.c home_folders.c host_findings.c matching.c
    rack.c representatives.c result_reader.c result_writer.c rounds.c row_axes.c row_name.c
    statistics.c
  LINKS qcoll_cases)
