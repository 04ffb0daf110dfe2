# The templates are unrolled by hand and rely on constant folding, so every build type gets -O2: -O0
# leaves them huge, and -O3 only duplicates their loops.
set(loop_flags -O2)
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
  # Turn off two GCC passes that would decode all inputs before adding any, and so spill registers.
  list(APPEND loop_flags -fno-tree-ter -fno-schedule-insns)
  # Do not track each inlined variable, for a debugger or (below) for ASan: that makes compiling
  # very slow.
  list(APPEND loop_flags -fno-var-tracking)
endif()
if(QCOLL_SANITIZE MATCHES address)
  list(APPEND loop_flags -fno-sanitize-address-use-after-scope)
endif()

qcoll_library_part(simd SOURCES dispatch.c fence.c formula.c hand_over.c scalar.c scalar_fold.c
                   USES format platform)

# Compiles template/*_tmpl.c for the instruction set that `header` implements, as the object library
# qcoll_simd_NAME. The template is split into several files so that they compile in parallel.
function(qcoll_compile_template name header)
  set(units sums quantizers hand_over rotated floats fold)
  list(TRANSFORM units REPLACE .+ ${PROJECT_SOURCE_DIR}/kernels/simd/template/\\0_tmpl.c)
  add_library(qcoll_simd_${name} OBJECT ${units})
  target_link_libraries(qcoll_simd_${name} PRIVATE qcoll_headers_simd)
  target_compile_definitions(qcoll_simd_${name} PRIVATE VARIANT=${name} VARIANT_HEADER="${header}")
  target_compile_options(qcoll_simd_${name} PRIVATE ${ARGN})
endfunction()

function(qcoll_variant name)
  qcoll_compile_template(${name} simd/${name}/${name}.h ${loop_flags} ${ARGN})
  set_property(GLOBAL APPEND PROPERTY qcoll_objects $<TARGET_OBJECTS:qcoll_simd_${name}>)
  set(${name}_flags ${loop_flags} ${ARGN} PARENT_SCOPE) # for the tests
endfunction()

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
  qcoll_variant(avx512_dot ${extensions} -mavx512bf16 -mavx512vbmi)
endif()
