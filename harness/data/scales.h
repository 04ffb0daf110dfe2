/* Converts a file's scales to the form that the kernels take: one fp32 or E8M0 for each group. */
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
    bool is_wanted_group; /* the file has a scale for each --group elements of a row */
} scale_layout;

bool scales_are_mx(const stored_tensor *scales);

/* Fails unless scales can have this tensor's dtype. The functions below take no others. */
bool check_scales_dtype(const stored_tensor *scales, problem *why);

/* Works out how the scales lie over x, whose shape is counted in elements. If x is stored as (rows,
 * groups, 32) for MX, its last two dimensions are merged. If a scale covers several groups, their
 * size is `wanted_group` where that fits. */
bool find_scale_layout(tensor_shape *x, const stored_tensor *scales, const char *scales_per,
                       uint32_t wanted_group, scale_layout *layout, problem *why);

/* Returns one scale per group, or NULL if out of memory. The array lasts as long as `file`. */
const void *scales_by_group(tensor_file *file, const stored_tensor *scales,
                            const scale_layout *layout, size_t elements, problem *why);

/* Returns each code times its scale in fp32, exactly as a sum would add them, for scales too fine
 * for any group size. The array lasts as long as `file`, and is NULL if out of memory. */
const void *dequantized(tensor_file *file, qc_type type, const void *codes,
                        const stored_tensor *scales, const scale_layout *layout, problem *why);

#endif
