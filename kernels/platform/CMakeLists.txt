qcoll_library_part(platform SOURCES cpu.c error.c sysfs.c)
