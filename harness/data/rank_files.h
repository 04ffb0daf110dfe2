/* One safetensors file per rank, each with a tensor `x` and, if that holds codes, `scales`. */
#ifndef HARNESS_DATA_RANK_FILES_H
#define HARNESS_DATA_RANK_FILES_H

#include "data/safetensors.h"
#include "format/format.h"
#include "options/request.h"

typedef struct rank_files {
    int ranks;
    tensor_shape shape; /* in elements */
    size_t elements;
    qc_type type;                   /* of x: a float type or codes */
    qc_format format;               /* all zero for a float type */
    const void *data[QC_MAX_RANKS]; /* read-only, at any alignment */
    const void *scales[QC_MAX_RANKS];
    safetensors files[QC_MAX_RANKS];
} rank_files;

/* Checks that the files are whole and agree. `codes` says what a U8 tensor holds, and must match
 * any other kind of codes; it is QC_TYPE_NONE if the user did not say. */
rank_files *rank_files_open(const text_list *paths, qc_type codes, problem *why);
void rank_files_close(rank_files *files); /* takes NULL */

/* The dtype that holds a type, such as "BF16". */
const char *dtype_of(qc_type type);

/* For one file that is already open: sets all but `ranks` and `files`, with its pointers as rank
 * 0's. */
bool read_rank(const safetensors *file, qc_type codes, rank_files *found, problem *why);

#endif
