qcoll_test(format_advice SOURCES ../tune/simulated_host.c USES platform LINKS qcoll_tune)
