qcoll_lab_part(tensors SOURCES rank_files.c safetensors.c shape.c USES format LINKS qcoll_spec)
