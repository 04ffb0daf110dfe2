qcoll_test(result_writer USES platform LINKS qcoll_results)
qcoll_test(home_folders USES platform LINKS qcoll_results)
qcoll_test(best USES platform LINKS qcoll_results)
