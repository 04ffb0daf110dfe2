qcoll_lab_part(base SOURCES base.c file.c units.c USES platform LINKS PkgConfig::json m)
