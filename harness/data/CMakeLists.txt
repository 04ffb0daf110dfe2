qcoll_lab_part(data
  SOURCES accuracy.c element.c inputs.c npy.c per_host.c rank_files.c safetensors.c scales.c shape.c
          special.c tensor_file.c verify.c
  LINKS qcoll_options)
