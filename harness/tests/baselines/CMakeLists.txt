qcoll_test(baseline USES platform LINKS qcoll_baselines)
