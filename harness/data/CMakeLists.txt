qcoll_lab_part(data
  SOURCES accuracy.c companions.c element.c inputs.c npy.c per_host.c rank_files.c rank_order.c
          readings.c safetensors.c scales.c shape.c special.c stored_tensor.c tensor_file.c
          tiling.c verify.c
  LINKS qcoll_cases)
