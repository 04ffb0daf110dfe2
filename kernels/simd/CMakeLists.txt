qcoll_part_headers(simd format platform)
