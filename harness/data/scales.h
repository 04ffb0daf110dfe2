/* Converts a file's scales to the form that the kernels take, one for each group. A pt scale is an
 * fp32, and an mx scale is a power of two in one byte (E8M0). */
#ifndef HARNESS_DATA_SCALES_H
#define HARNESS_DATA_SCALES_H

#include "data/tensor_file.h"
#include "data/tiling.h"
#include "format/format.h"

typedef struct scale_layout {
    qc_scale scale;
    qc_type type; /* the float type in which pt scales are stored */
    tiling tiles;
    /* The kernels' group size, or 0 if the scales change within even the smallest group. */
    uint32_t group;
    bool repeats;         /* a stored scale serves several groups */
    bool is_wanted_group; /* each row has one stored scale per --group elements */
} scale_layout;

bool scales_are_mx(const stored_tensor *scales);

/* Fails unless the tensor's dtype is one that scales can have. The functions below assume that this
 * check has passed. */
bool check_scales_dtype(const stored_tensor *scales, problem *why);

/* Works out which elements each scale applies to. `x` is the shape of the codes, counted in
 * elements. With mx scales, a shape of (rows, groups, 32) is changed to (rows, groups * 32). If a
 * scale covers a whole row or several groups, `wanted_group` is the preferred group size. */
bool find_scale_layout(tensor_shape *x, const stored_tensor *scales, const char *scales_per,
                       uint32_t wanted_group, scale_layout *layout, problem *why);

/* Returns one scale per group, or NULL if out of memory. The array lasts as long as `file`. */
const void *scales_by_group(tensor_file *file, const stored_tensor *scales,
                            const scale_layout *layout, size_t elements, problem *why);

/* Returns each code times its scale in fp32, bit for bit as a kernel would dequantize it. Use it
 * when the scales change within even the smallest group. The array lasts as long as `file`. Returns
 * NULL if out of memory. */
const void *dequantized(tensor_file *file, qc_type type, const void *codes,
                        const stored_tensor *scales, const scale_layout *layout, problem *why);

#endif
