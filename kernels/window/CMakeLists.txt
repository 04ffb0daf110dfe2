qcoll_part_headers(window platform simd)
