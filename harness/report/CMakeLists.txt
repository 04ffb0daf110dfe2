qcoll_lab_part(report
  SOURCES decision.c draw.c feed.c network.c
  LINKS qcoll_results)

add_executable(hosts-model EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/scripts/studies/hosts-model.c)
target_link_libraries(hosts-model PRIVATE qcoll_report)
