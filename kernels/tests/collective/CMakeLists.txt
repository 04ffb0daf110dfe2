add_library(qcoll_test_group STATIC group.c series.c)
target_include_directories(qcoll_test_group PUBLIC .)
target_link_libraries(qcoll_test_group PUBLIC qcoll_headers_collective qcoll_static PkgConfig::cmocka)

foreach(name api failure mismatch rule soak)
  qcoll_test(${name} LINKS qcoll_test_group)
endforeach()

set(slow 0)
if(QCOLL_SANITIZE OR CMAKE_CROSSCOMPILING OR NOT CMAKE_BUILD_TYPE MATCHES "Rel")
  set(slow 1)
endif()
target_compile_definitions(test_api PRIVATE QCOLL_SLOW_BUILD=${slow})
