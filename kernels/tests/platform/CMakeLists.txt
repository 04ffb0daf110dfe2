qcoll_test(platform USES platform)
target_link_options(test_platform PRIVATE LINKER:--wrap=sysconf)
