qcoll_lab_part(data
  SOURCES accuracy.c inputs.c rank_files.c safetensors.c shape.c verify.c
  LINKS qcoll_options)
