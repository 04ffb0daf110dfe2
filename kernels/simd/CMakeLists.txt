qcoll_library_part(simd SOURCES convert.c dispatch.c scalar.c USES format platform)
