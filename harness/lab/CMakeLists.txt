qcoll_lab_part(lab SOURCES chunk_rules.c lab.c USES collective LINKS qcoll_baselines)
set_property(GLOBAL APPEND PROPERTY qcoll_protocol_sources ${CMAKE_CURRENT_SOURCE_DIR}/lab.c)
