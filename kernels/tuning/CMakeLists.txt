qcoll_library_part(tuning SOURCES
  convert.c machines.c profile.c profile_text.c rule.c tuning.c
  USES format platform simd)
