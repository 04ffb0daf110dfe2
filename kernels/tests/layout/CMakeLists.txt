qcoll_test(layout_laws USES layout platform)
qcoll_test(partition USES layout platform)
