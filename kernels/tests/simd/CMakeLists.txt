qcoll_test(codecs USES format LINKS m)
qcoll_test(kernels SOURCES compare.c values.c USES simd LINKS m)
qcoll_test(quantize USES simd LINKS m)
