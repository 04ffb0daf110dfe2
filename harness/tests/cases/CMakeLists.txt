qcoll_test(options LINKS qcoll_cases)
qcoll_test(baseline LINKS qcoll_cases)
qcoll_test(reference LINKS qcoll_cases qcoll_test_ranks)
