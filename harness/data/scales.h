/* A file's scales as the kernels take them: one fp32 or E8M0 for each group. */
#ifndef HARNESS_DATA_SCALES_H
#define HARNESS_DATA_SCALES_H

#include "data/tensor_file.h"
#include "data/tiling.h"
#include "format/format.h"

typedef struct scale_layout {
    qc_scale scale;
    qc_type type; /* of pt scales */
    tiling tiles;
    uint32_t group;       /* 0 if scales change inside even the smallest group */
    bool repeats;         /* a stored scale serves several groups */
    bool is_wanted_group; /* the stored scales are for groups of --group, whatever `group` is */
} scale_layout;

bool scales_are_mx(const stored_tensor *scales);

/* `x` is in elements; if it is in MX blocks, those are joined into rows. Where a scale covers
 * several groups their size is open, and is `wanted_group` if that fits. */
bool find_scale_layout(tensor_shape *x, const stored_tensor *scales, const char *scales_per,
                       uint32_t wanted_group, scale_layout *layout, problem *why);

/* The results of these two last as long as `file`, and are NULL if there is no memory. */
const void *scales_by_group(tensor_file *file, const stored_tensor *scales,
                            const scale_layout *layout, size_t elements, problem *why);

/* For a layout without a group: each code times its scale in fp32, which is the term that a sum
 * of the codes would add. */
const void *dequantized(tensor_file *file, qc_type type, const void *codes,
                        const stored_tensor *scales, const scale_layout *layout, problem *why);

#endif
