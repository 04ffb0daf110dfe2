qcoll_test(profile USES tuning)
