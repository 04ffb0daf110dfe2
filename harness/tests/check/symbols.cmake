# The library must know nothing of the checker, and the checked build must define none of the
# library's symbols: a program that links both could then time the checked code.
function(list_symbols result archive)
  execute_process(COMMAND ${NM} --extern-only ${ARGN} ${archive} OUTPUT_VARIABLE text)
  string(REGEX MATCHALL " qc_[a-z0-9_]+" symbols "${text}")
  if(NOT symbols)
    message(FATAL_ERROR "${NM} lists nothing in ${archive}")
  endif()
  set(${result} ${symbols} PARENT_SCOPE)
endfunction()

list_symbols(library "${LIBRARY}")
list_symbols(checked ${CHECKED} --defined-only)
foreach(symbol ${library})
  list(FIND checked ${symbol} position)
  if(position GREATER_EQUAL 0)
    message(FATAL_ERROR "the library has or needs${symbol}, which the checked build defines")
  endif()
endforeach()
