qcoll_library_part(format SOURCES codec.c format.c rotation.c)
