qcoll_test(tuner SOURCES simulated_host.c USES collective LINKS qcoll_analysis)
