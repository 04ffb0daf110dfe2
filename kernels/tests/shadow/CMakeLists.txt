qcoll_test(shadow LINKS qcoll_shadow)
qcoll_test(shadow_oracle USES platform LINKS qcoll_shadow)
