/* In place of x86/unpack.h, for an instruction set that decodes every type straight from its codes.
 */
#ifndef QC_SIMD_TEMPLATE_NO_UNPACK_H
#define QC_SIMD_TEMPLATE_NO_UNPACK_H

typedef int code_watch;

#define is_unpacked(type) false
#define unpack(words, in, type, watch) ((void)(in), (void)(type), (void)(watch))
#define saw_nan(watch) false

#endif
