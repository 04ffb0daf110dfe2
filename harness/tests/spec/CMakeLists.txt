qcoll_test(spec LINKS qcoll_spec)
