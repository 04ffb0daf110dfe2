qcoll_lab_part(advice SOURCES format_advice.c LINKS qcoll_results)
