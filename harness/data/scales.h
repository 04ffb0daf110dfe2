/* What the shape of a tensor of scales means, and those scales as the kernels take them. */
#ifndef HARNESS_DATA_SCALES_H
#define HARNESS_DATA_SCALES_H

#include "data/tensor_file.h"
#include "format/format.h"

typedef struct scale_layout {
    qc_scale scale;
    qc_type type; /* of pt scales */
    uint32_t group;
    size_t repeats;          /* how many groups in a row share a stored scale */
    bool could_be_by_column; /* the shape also fits one scale per column, which is not taken */
} scale_layout;

bool scales_are_mx(const stored_tensor *scales);

/* `x` is in elements; if it is in MX blocks, those are joined into rows. Where a scale covers
 * several groups their size is open, and is `wanted_group` if that fits. */
bool find_scale_layout(tensor_shape *x, const stored_tensor *scales, uint32_t wanted_group,
                       scale_layout *layout, problem *why);

/* One fp32 or E8M0 for each group, which lasts as long as `file`. NULL if there is no memory. */
const void *scales_by_group(tensor_file *file, const stored_tensor *scales,
                            const scale_layout *layout, size_t elements, problem *why);

#endif
