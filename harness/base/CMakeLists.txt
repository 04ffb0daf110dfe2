qcoll_lab_part(base
  SOURCES base.c file.c json.c output.c quoting.c ranks.c results_folder.c signals.c table.c
    units.c words.c
  USES platform LINKS PkgConfig::json m)
