/* Reads every rank's input for --data, from one file per rank or from one file that holds them all.
 * An input is a tensor, called x. If x holds codes, a second tensor holds their scales. */
#ifndef HARNESS_DATA_RANK_FILES_H
#define HARNESS_DATA_RANK_FILES_H

#include "cases/options/request.h"
#include "data/tensor_file.h"
#include "format/format.h"

typedef struct rank_files {
    int ranks;
    tensor_shape shape; /* counted in elements, even if two 4-bit codes share a byte */
    size_t elements;
    /* `type` and `format` describe `data`. If the file's scales change within even the smallest
     * group that kernels support, `data` holds the dequantized values in fp32. */
    qc_type type;                     /* a float type or codes */
    qc_format format;                 /* all zero for a float type */
    const void *data[QC_MAX_RANKS];   /* read-only, at any alignment */
    const void *scales[QC_MAX_RANKS]; /* each rank's scales, one for each group */

    /* The format of the codes in the files, or all zero if they hold floats. Its group size can
     * exceed that of `format`. For example, rows of 192 with a scale per 128 elements (--group 128)
     * give 128 here, but the kernels need groups of 64. */
    qc_format stored;
    size_t scale_columns; /* how many consecutive elements of a row share a stored scale */
    /* For each float type in --in, one plus the index of the first element that is too large for
     * that type. It is 0 if all elements fit. */
    size_t overflows_at[QC_FLOAT_TYPES];
    tensor_file files[QC_MAX_RANKS];
    char *unused; /* the names of a file's tensors besides x and its scales, or NULL if none */
} rank_files;

/* What the flags say about how to read the files. A field whose flag was not given is zero, except
 * `rank_dim`. */
typedef struct file_reading {
    const char *tensor, *scales_tensor, *scales_per;
    /* the dimension along which ranks are stacked; negative for a file per rank */
    int64_t rank_dim;
    /* From --format: the type of the codes in a U8 tensor. Any other dtype of codes must agree. */
    qc_type codes;
    uint32_t group;  /* from --group: the group size to use if a scale covers several groups */
    bool bf16;       /* from --in bf16: 16-bit integers are the bits of bf16 */
    bool keeps_fp64; /* an x of F64 is not rounded to fp32 */
} file_reading;

/* Collects the flags that say how to read the files. `cases` are the cases that `asked` expands to.
 * --format and --group are ignored if they list several values. */
file_reading file_reading_of(const request *asked, const bench_case *cases, size_t count);

/* Opens the files, and checks that they are complete and agree with each other. It prints a note on
 * anything that may surprise the user, such as unused tensors. */
rank_files *rank_files_open(const text_list *paths, const file_reading *how, problem *why);
void rank_files_close(rank_files *files); /* `files` may be NULL */

/* Adds the inputs that one open file holds to `files`. Overwrites the type, shape and format in
 * `files` with those of the new inputs. */
bool rank_files_add(rank_files *files, tensor_file *file, const file_reading *how, problem *why);

/* Returns whether the case's input can be the first rows of the files' matrix. The two must have
 * the same number of columns, and the case must not need more rows than the files hold. */
bool rank_files_have_rows(const rank_files *files, const bench_case *c);

/* Fails if using only the first `elements` would split a group of rotated codes, such as int8r.
 * Those can be decoded only in whole groups. */
bool rank_files_can_end_at(const rank_files *files, size_t elements, problem *why);

/* A shell sorts the matches of a pattern as text: rank1, rank10, rank2. If the paths are in that
 * order, sorts them by their numbers instead. Any other order is left as it was typed. Returns
 * whether a path moved. */
bool put_in_rank_order(const char **paths, size_t count);

/* Returns whether two paths are equal once their digits are left out. */
bool differ_only_in_numbers(const char *a, const char *b);

/* The tensors of a file that make up an input. `scales` may be NULL. */
typedef struct tensor_pair {
    const stored_tensor *x, *scales;
} tensor_pair;

/* Fails if another tensor of the file, such as zero points, would change the values of x.
 * `scale_columns` is how many consecutive elements of a row share a scale. */
bool stands_alone(const tensor_file *file, tensor_pair pair, size_t scale_columns, problem *why);

#endif
