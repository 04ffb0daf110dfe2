# The templates are unrolled by hand and rely on constant folding, so every build type gets -O2: -O0
# leaves them huge, and -O3 only duplicates their loops.
function(qcoll_variant isa)
  set(variants ${variants} ${isa}/${isa}.c PARENT_SCOPE)
  set_source_files_properties(${isa}/${isa}.c PROPERTIES COMPILE_OPTIONS "-O2;${ARGN}")
endfunction()

set(variants "")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)")
  # GCC's early scheduler interleaves the inputs until the sums spill.
  qcoll_variant(neon $<$<C_COMPILER_ID:GNU>:-fno-schedule-insns>)
else()
  qcoll_variant(avx2 -mavx2 -mfma -mf16c)
  qcoll_variant(avx512 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma -mf16c)
endif()

qcoll_library_part(simd SOURCES convert.c dispatch.c scalar.c ${variants} USES format platform)
