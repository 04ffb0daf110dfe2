set(sources call.c comm.c follow.c link.c mismatch.c options.c plan.c transport.c
  algorithms/hand_over.c algorithms/one_shot.c algorithms/per_host.c algorithms/pipeline.c
  algorithms/two_shot.c)
qcoll_library_part(collective SOURCES ${sources} partition.c join_hosts.c
  record.c record_file.c record_writer.c
  USES format platform simd transport tuning)
target_compile_definitions(qcoll_headers_collective INTERFACE QC_VERSION="${PROJECT_VERSION}")

# The checker compiles these a second time.
list(TRANSFORM sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set_property(GLOBAL APPEND PROPERTY qcoll_protocol_sources ${sources})
