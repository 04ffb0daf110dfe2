qcoll_lab_part(data
  SOURCES accuracy.c element.c inputs.c rank_files.c safetensors.c shape.c special.c verify.c
  LINKS qcoll_options)
