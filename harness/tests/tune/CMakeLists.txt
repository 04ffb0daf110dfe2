qcoll_test(tuner SOURCES simulated_host.c LINKS qcoll_tune)
qcoll_test(axis_search LINKS qcoll_tune)
