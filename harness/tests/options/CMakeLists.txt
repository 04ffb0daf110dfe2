qcoll_test(options LINKS qcoll_options)
