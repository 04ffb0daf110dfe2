/* What the targets for files of tensors share. */
#ifndef HARNESS_TESTS_TENSOR_LAWS_H
#define HARNESS_TESTS_TENSOR_LAWS_H

#include "data/rank_files.h"
#include "fuzz.h"

static bool holds(const stored_tensor *t, const uint8_t *start, size_t bytes) {
    return start >= t->data && start + bytes <= t->data + t->bytes;
}

/* Bytes must lie in one tensor, or else in a copy, whose bounds the sanitizer knows. */
static void check_bytes(const tensor_file *file, const void *start, size_t bytes) {
    bool found = !bytes;
    for (size_t i = 0; i < file->count; i++)
        found |= holds(&file->tensors[i], start, bytes);
    for (size_t i = 0; i < file->buffer_count; i++)
        found |= file->buffers[i] == start;
    require(found);
    if (bytes) (void)((const volatile uint8_t *)start)[bytes - 1];
}

static void check_ranks(tensor_file *file, const file_reading *how) {
    rank_files *files = allocate(1, sizeof *files);
    problem why;
    const int ranks = rank_files_add(files, file, how, &why) ? files->ranks : 0;
    for (int rank = 0; rank < ranks; rank++) {
        check_bytes(file, files->data[rank], qc_type_bytes(files->type, files->elements));
        if (qc_is_float(files->type)) continue;
        require(!qc_format_fault(files->format));
        check_bytes(file, files->scales[rank], qc_scales_bytes(files->format, files->elements));
    }
    rank_files_close(files);
}

/* Whatever is accepted must hold every byte that a collective would read. */
static void check_tensor_file(const uint8_t *data, size_t bytes) {
    static const char *const readings[] = {"row", "column", "flat", "1x48", "2x64", NULL};
    tensor_file file;
    problem why = {""};
    if (tensor_file_parse(&file, data, bytes, &why)) {
        for (const stored_tensor *t = file.tensors; t < file.tensors + file.count; t++)
            require(file.buffer_count ||
                    (t->data >= data && t->bytes <= (size_t)(data + bytes - t->data)));
        for (int dim = -1; dim < 3; dim++) {
            check_ranks(&file, &(file_reading){.rank_dim = dim, .bf16 = true});
            for (const char *const *per = readings; *per; per++)
                check_ranks(&file, &(file_reading){.rank_dim = dim, .scales_per = *per});
            for (int codes = QC_FIRST_CODE_TYPE; codes <= QC_LAST_CODE_TYPE; codes++)
                check_ranks(&file, &(file_reading){.rank_dim = dim, .codes = codes, .group = 64});
        }
    } else {
        require(why.text[0]);
    }
    tensor_file_close(&file);
}

#endif
