qcoll_library_part(format SOURCES format.c)
