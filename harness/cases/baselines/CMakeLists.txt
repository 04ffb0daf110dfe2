# The plain and roofline loops are compiled once for each instruction set.
function(baseline_variant name)
  add_library(qcoll_baseline_${name} OBJECT plain.c roofline.c)
  target_link_libraries(qcoll_baseline_${name} PRIVATE qcoll_headers_cases)
  target_compile_definitions(qcoll_baseline_${name} PRIVATE VARIANT=${name})
  # Turn off unroll-and-jam, which stops GCC 12 from vectorising a sum of 4 or 8 inputs.
  target_compile_options(qcoll_baseline_${name} PRIVATE
    $<$<C_COMPILER_ID:GNU>:-fno-loop-unroll-and-jam> ${ARGN})
  if(NOT QCOLL_SANITIZE)
    target_compile_options(qcoll_baseline_${name} PRIVATE -O3)
  endif()
  target_sources(qcoll_cases PRIVATE $<TARGET_OBJECTS:qcoll_baseline_${name}>)
endfunction()

baseline_variant(generic)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  baseline_variant(avx2 -mavx2 -mbmi2 -mfma -mf16c)
  baseline_variant(avx512 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mbmi2 -mfma -mf16c
    -mprefer-vector-width=512)
endif()
