qcoll_library_part(profile SOURCES tuning.c USES format platform simd)
