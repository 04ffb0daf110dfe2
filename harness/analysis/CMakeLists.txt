file(GLOB sources CONFIGURE_DEPENDS *.c)
if(sources AND TARGET qcoll_spec)
  qcoll_lab_part(analysis SOURCES ${sources} USES format layout platform profile simd
                 LINKS qcoll_base qcoll_spec)
else()
  qcoll_part_headers(analysis profile)
endif()
