file(GLOB sources CONFIGURE_DEPENDS *.c)
qcoll_library_part(profile SOURCES ${sources} USES format layout platform simd)
