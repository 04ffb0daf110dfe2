qcoll_test(network USES platform LINKS qcoll_report)
