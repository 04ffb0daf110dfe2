qcoll_test(placement SOURCES described.c LINKS qcoll_machine)
qcoll_test(memory_policy SOURCES described.c LINKS qcoll_machine)
qcoll_test(this_machine SOURCES described.c LINKS qcoll_machine)
