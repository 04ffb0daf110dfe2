qcoll_library_part(profile SOURCES
  profile.c profile_text.c rule.c tuning.c
  USES format layout platform simd)
