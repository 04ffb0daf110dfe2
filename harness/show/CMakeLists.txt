qcoll_lab_part(show
  SOURCES csv.c show.c table.c table_columns.c table_rows.c
  LINKS qcoll_results)
