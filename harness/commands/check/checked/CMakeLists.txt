# Compiles the transport, the collectives and the reference protocol a second time, with the
# checker's hooks and faults. Their functions and tables are renamed from qc_* to qc_checked_*, so
# that one program can hold both builds.
get_property(protocol_sources GLOBAL PROPERTY qcoll_protocol_sources)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${protocol_sources})

set(names qc_memory_prefault) # ranks.c replaces this one with a function that does nothing
foreach(source ${protocol_sources})
  file(READ ${source} text)
  string(REGEX REPLACE "\nstatic [^\n]*" "" text "${text}")
  string(REGEX REPLACE "[][]" "(" text "${text}") # a bracket would join the items of a list
  string(REGEX MATCHALL "\n[a-z][a-z0-9_ *]*[ *]qc_[a-z0-9_]+(\\(| =)" definitions "${text}")
  list(TRANSFORM definitions REPLACE ".*[ *](qc_[a-z0-9_]+)(\\(| =)$" "\\1")
  list(APPEND names ${definitions})
endforeach()
list(TRANSFORM names REPLACE "^qc_(.+)" "#define qc_\\1 qc_checked_\\1\n")
list(JOIN names "" renames)
file(CONFIGURE OUTPUT prefix.h CONTENT "${renames}")

add_library(qcoll_checked STATIC
  buffers.c caller.c check.c data.c fiber.c hooks.c link.c ranks.c schedule.c series.c verdict.c
  ../shadow/budget.c ../shadow/findings.c ../shadow/ranges.c ../shadow/shadow.c)
target_link_libraries(qcoll_checked PUBLIC qcoll_headers_commands qcoll_data)
add_library(qcoll_checked_protocol OBJECT ${protocol_sources})
target_link_libraries(qcoll_checked_protocol PRIVATE qcoll_cases)
target_sources(qcoll_checked PRIVATE $<TARGET_OBJECTS:qcoll_checked_protocol>)
foreach(target qcoll_checked qcoll_checked_protocol)
  target_compile_definitions(${target} PRIVATE QC_CHECKED)
  target_compile_options(${target} PRIVATE -include ${CMAKE_CURRENT_BINARY_DIR}/prefix.h)
endforeach()
