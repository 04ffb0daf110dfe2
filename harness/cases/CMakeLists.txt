qcoll_lab_part(cases
  SOURCES
    axes.c case.c chunk_rules.c communicator.c impls.c kernel_loader.c metrics.c operands.c ops.c
    params.c routing.c user_kernels.c
    baselines/baseline.c baselines/reference.c
    options/axis_list.c options/config.c options/expand.c options/flags.c options/help.c
    options/host_words.c options/options.c options/output_flag.c options/request.c
    workload/choose.c workload/read.c workload/sections.c workload/summary.c
  USES collective LINKS qcoll_machine ${CMAKE_DL_LIBS})
add_subdirectory(baselines)
set_property(GLOBAL APPEND PROPERTY qcoll_protocol_sources
  ${CMAKE_CURRENT_SOURCE_DIR}/baselines/reference.c ${CMAKE_CURRENT_SOURCE_DIR}/communicator.c)
