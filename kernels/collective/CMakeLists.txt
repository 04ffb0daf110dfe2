qcoll_part_headers(collective format layout platform profile simd window)
