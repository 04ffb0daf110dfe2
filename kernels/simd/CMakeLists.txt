# The templates are unrolled by hand and rely on constant folding, so every build type gets -O2: -O0
# leaves them huge, and -O3 only duplicates their loops.
set(loop_flags -O2)
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
  # Either pass moves the decoding of all inputs ahead of the additions, until the registers spill.
  list(APPEND loop_flags -fno-tree-ter -fno-schedule-insns)
  # Following each inlined variable, for a debugger or for ASan, multiplies the time to compile.
  list(APPEND loop_flags -fno-var-tracking)
endif()
if(QCOLL_SANITIZE MATCHES address)
  list(APPEND loop_flags -fno-sanitize-address-use-after-scope)
endif()

function(qcoll_variant isa)
  set(variants ${variants} ${isa}/${isa}.c PARENT_SCOPE)
  set(${isa}_flags ${loop_flags} ${ARGN} PARENT_SCOPE) # for the tests
  set_source_files_properties(${isa}/${isa}.c PROPERTIES COMPILE_OPTIONS "${loop_flags};${ARGN}")
endfunction()

set(variants "")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)")
  qcoll_variant(neon)
  include(CheckCCompilerFlag)
  set(extensions -march=armv8.2-a+bf16+fp16fml) # from GCC 10 and Clang 11
  check_c_compiler_flag(${extensions} QCOLL_HAS_NEON_BF16)
  if(QCOLL_HAS_NEON_BF16)
    qcoll_variant(neon_bf16 ${extensions})
    set_source_files_properties(dispatch.c PROPERTIES COMPILE_DEFINITIONS QC_HAS_NEON_BF16)
  endif()
else()
  qcoll_variant(avx2 -mavx2 -mbmi2 -mfma -mf16c)
  set(extensions -mavx512f -mavx512bw -mavx512dq -mavx512vl -mbmi2 -mfma -mf16c)
  qcoll_variant(avx512 ${extensions})
  qcoll_variant(avx512_vbmi ${extensions} -mavx512vbmi)
  qcoll_variant(avx512_bf16 ${extensions} -mavx512bf16)
endif()

qcoll_library_part(simd SOURCES dispatch.c exchange.c fence.c mean.c scalar.c ${variants}
  USES format platform)
