qcoll_add_parts(shadow checked)
qcoll_lab_part(check
  SOURCES cases.c check.c output.c
  LINKS qcoll_checked qcoll_options qcoll_results)
