file(GLOB ops CONFIGURE_DEPENDS ops/*.c)
file(GLOB algorithms CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} algorithms/*.c)
set(sources call.c comm.c counts.c follow.c link.c mismatch.c options.c plan.c plan_tuning.c
  transport.c ${algorithms})
qcoll_library_part(collective SOURCES ${sources} ${ops} partition.c join_hosts.c
  record.c record_file.c record_writer.c
  USES format platform simd transport tuning)
target_compile_definitions(qcoll_headers_collective INTERFACE QC_VERSION="${PROJECT_VERSION}")

# `qcoll check` compiles the files in `sources` a second time, with its hooks and injected faults.
list(TRANSFORM sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set_property(GLOBAL APPEND PROPERTY qcoll_protocol_sources ${sources})
