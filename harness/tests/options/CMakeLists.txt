qcoll_test(spec LINKS qcoll_options)
