qcoll_test(tuner SOURCES simulated_host.c LINKS qcoll_commands)
qcoll_test(kernel_search LINKS qcoll_commands)
qcoll_test(format_advice SOURCES simulated_host.c LINKS qcoll_commands)
