qcoll_library_part(layout SOURCES partition.c)
