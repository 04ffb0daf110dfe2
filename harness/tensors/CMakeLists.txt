qcoll_lab_part(tensors SOURCES rank_files.c safetensors.c shape.c USES format profile LINKS qcoll_base)
target_include_directories(qcoll_tensors PUBLIC ..)
