qcoll_test(tuner SOURCES simulated_host.c LINKS qcoll_tune)
