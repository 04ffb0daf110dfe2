qcoll_lab_part(shadow SOURCES budget.c clocks.c findings.c ranges.c shadow.c USES transport)
