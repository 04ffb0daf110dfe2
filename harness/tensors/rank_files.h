/* One safetensors file per rank, each with a tensor `x` and, if that holds codes, `scales`. */
#ifndef HARNESS_TENSORS_RANK_FILES_H
#define HARNESS_TENSORS_RANK_FILES_H

#include "format/format.h"
#include "spec/request.h"

enum { MAX_DIMENSIONS = 16 };

typedef struct rank_files {
    int ranks;
    int dimensions;
    size_t shape[MAX_DIMENSIONS]; /* in elements */
    size_t elements;
    qc_type type;     /* of x: a float type or codes */
    qc_format format; /* all zero for a float type */
    const void *data[QC_MAX_RANKS];
    const void *scales[QC_MAX_RANKS];
} rank_files;

/* Checks that the files are whole and agree. `codes` says what a U8 tensor holds, and must match
 * any other kind of codes; it is QC_TYPE_NONE if the user did not say. */
rank_files *rank_files_open(const text_list *paths, qc_type codes, problem *why);
void rank_files_close(rank_files *files);

#endif
