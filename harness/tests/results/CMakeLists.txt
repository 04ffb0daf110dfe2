qcoll_test(result_writer USES platform LINKS qcoll_results)
