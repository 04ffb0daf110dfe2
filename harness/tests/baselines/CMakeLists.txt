qcoll_test(baseline USES platform LINKS qcoll_baselines)
qcoll_test(reference LINKS qcoll_lab qcoll_test_ranks)
