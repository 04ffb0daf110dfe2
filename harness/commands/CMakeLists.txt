add_executable(qcoll check.c compare.c layout.c main.c report.c run.c show.c sweep.c topo.c tune.c)
target_include_directories(qcoll PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(qcoll PRIVATE
  qcoll_check qcoll_compare qcoll_report qcoll_run qcoll_sweep qcoll_tune)

# The default sweep is compiled in, so that the program needs no file beside it.
set(quick ${PROJECT_SOURCE_DIR}/configs/quick.ini)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${quick})
file(READ ${quick} quick_hex HEX)
string(REGEX REPLACE "(..)" "'\\\\x\\1'," quick_bytes "${quick_hex}")
file(CONFIGURE OUTPUT quick_config.inc CONTENT "${quick_bytes}\n")
