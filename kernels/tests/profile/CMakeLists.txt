qcoll_test(profile USES profile)
