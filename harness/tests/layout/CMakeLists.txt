qcoll_test(layout_laws LINKS qcoll_layout)
qcoll_test(partition USES collective LINKS qcoll_layout)
