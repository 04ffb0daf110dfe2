qcoll_library_part(layout SOURCES algebra.c layout.c notation.c partition.c USES platform)
