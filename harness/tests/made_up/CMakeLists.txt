# qcoll with made-up times. The linker sends each wrapped call to its __wrap_ function in this
# folder, so the shipped program needs no hook.
add_executable(qcoll-made-up ../../commands/main.c model.c ranks.c system.c)
set_target_properties(qcoll-made-up PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(qcoll-made-up PRIVATE qcoll_commands)
foreach(function local_launcher_create machine_describe node_pairs_measure now_seconds runner_open)
  target_link_options(qcoll-made-up PRIVATE LINKER:--wrap=${function})
endforeach()
