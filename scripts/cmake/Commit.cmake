# Run with cmake -P. Writes the git commit of the checkout `source` into the header `output`. The
# header is rewritten only when the commit changes, to avoid needless recompiling.
set(commit "")
if(EXISTS ${source}/.git)
  execute_process(COMMAND git describe --always --dirty --abbrev=12 --exclude=*
    WORKING_DIRECTORY ${source} OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
if(commit STREQUAL "")
  set(commit "no git commit")
endif()
file(CONFIGURE OUTPUT ${output} CONTENT "#define QCOLL_COMMIT \"${commit}\"\n")
