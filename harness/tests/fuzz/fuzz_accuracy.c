/* A file from qcoll.evaluate. */
#include "format/format.h"
#include "fuzz.h"
#include "results/accuracy_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    const char *path = input_file(data, bytes);
    problem why = {""};
    accuracy_file file;
    if (accuracy_file_read(path, &file, &why)) {
        require(is_accuracy_file(path) && !file.rows->format.codes);
        for (const accuracy_row *row = file.rows + 1; row < file.rows + file.count; row++)
            require(!qc_format_fault(row->format) && row->kl_divergence >= 0 &&
                    accuracy_file_find(&file, row->format) == row);
    } else {
        require(why.text[0]);
    }
    accuracy_file_free(&file);
    return 0;
}
