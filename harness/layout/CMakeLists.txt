qcoll_lab_part(layout SOURCES algebra.c calculator.c layout.c notation.c LINKS qcoll_base)
