/* Every rank's input, from a file each or from one that holds them all. An input is a tensor x and,
 * if that holds codes, its scales. */
#ifndef HARNESS_DATA_RANK_FILES_H
#define HARNESS_DATA_RANK_FILES_H

#include "cases/options/request.h"
#include "data/tensor_file.h"
#include "format/format.h"

typedef struct rank_files {
    int ranks;
    tensor_shape shape; /* in elements */
    size_t elements;
    /* What `data` holds. Codes whose scales change inside a group are dequantized to fp32. */
    qc_type type;                     /* a float type or codes */
    qc_format format;                 /* all zero for a float type */
    const void *data[QC_MAX_RANKS];   /* read-only, at any alignment */
    const void *scales[QC_MAX_RANKS]; /* one for each group */

    /* The codes in the files, if any. The group is --group if the scales are for such groups of
     * each row, and otherwise that of `format`. */
    qc_format stored;
    size_t scale_columns; /* how many consecutive elements of a row share a stored scale */
    /* For a float type that --in names, the first element to become infinite in it, plus one. */
    size_t overflows_at[QC_FLOAT_TYPES];
    tensor_file files[QC_MAX_RANKS];
    char *unused; /* the names of a file's other tensors */
} rank_files;

/* What the user says of the files. What is left unsaid is zero, but for `rank_dim`. */
typedef struct file_reading {
    const char *tensor, *scales_tensor, *scales_per;
    int64_t rank_dim; /* negative if a file is one rank */
    qc_type codes;    /* what bytes hold; it must match any other kind of codes */
    uint32_t group;   /* for scales that cover several groups */
    bool bf16;        /* 16-bit integers are the bits of bf16 */
} file_reading;

/* `cases` are those of `asked`. A list of formats or of groups says nothing of the files. */
file_reading file_reading_of(const request *asked, const bench_case *cases, size_t count);

/* Checks that the files are whole and agree, and says what the user may not expect of them. */
rank_files *rank_files_open(const text_list *paths, const file_reading *how, problem *why);
void rank_files_close(rank_files *files); /* takes NULL */

/* Adds the ranks of one open file, and sets the type, shape and format to theirs. */
bool rank_files_add(rank_files *files, tensor_file *file, const file_reading *how, problem *why);

/* Whether the shape of `c` is that of the first rows of x. */
bool rank_files_have_rows(const rank_files *files, const bench_case *c);

/* Whether so many first elements mean the same without the rest. */
bool rank_files_can_end_at(const rank_files *files, size_t elements, problem *why);

#endif
