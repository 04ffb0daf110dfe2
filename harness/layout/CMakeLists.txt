qcoll_lab_part(layout
  SOURCES algebra.c calculator.c explain.c layout.c notation.c
  USES platform LINKS qcoll_base)
