qcoll_test(shadow LINKS qcoll_checked)
qcoll_test(shadow_oracle USES platform LINKS qcoll_checked)
qcoll_test(checked LINKS qcoll_checked)

add_test(NAME checked_symbols COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM}
  "-DLIBRARY=$<TARGET_FILE:qcoll_static>;$<TARGET_FILE:qcoll_cases>"
  -DCHECKED=$<TARGET_FILE:qcoll_checked>
  -P ${CMAKE_CURRENT_SOURCE_DIR}/symbols.cmake)
