qcoll_lab_part(base SOURCES base.c file.c json.c output.c results_folder.c signals.c units.c USES platform LINKS PkgConfig::json m)
