set(sources health.c rendezvous.c ring.c spin.c window.c)
qcoll_library_part(transport SOURCES ${sources} USES platform simd)

# List these sources for `qcoll check`, which compiles them again with its race checker's hooks.
list(TRANSFORM sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set_property(GLOBAL APPEND PROPERTY qcoll_protocol_sources ${sources})
