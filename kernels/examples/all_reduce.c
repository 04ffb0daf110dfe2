/* An all-reduce that sends int8. Start it once per rank, in any order:
 *     all_reduce NAME 0 2 & all_reduce NAME 1 2 */
#include <qcoll/qcoll.h>
#include <stdio.h>
#include <stdlib.h>

enum { ELEMENTS = 4096 };

int main(int argc, char **argv) {
    if (argc != 4) {
        fputs("usage: all_reduce NAME RANK RANKS\n", stderr);
        return 2;
    }
    const qc_comm_options options = {.struct_bytes = sizeof options,
                                     .name = argv[1],
                                     .rank = (int)strtol(argv[2], NULL, 10),
                                     .ranks = (int)strtol(argv[3], NULL, 10)};
    static float values[ELEMENTS];
    for (int i = 0; i < ELEMENTS; i++)
        values[i] = (float)(options.rank + 1);

    const qc_call call = {.struct_bytes = sizeof call,
                          .elements = ELEMENTS,
                          .input = values,
                          .output = values,
                          .input_type = QC_FP32,
                          .output_type = QC_FP32,
                          .format = {.codes = QC_INT8}};
    qc_comm *comm;
    qc_status status = qc_comm_create(&options, &comm);
    if (status == QC_OK) status = qc_all_reduce(comm, &call);
    qc_comm_destroy(comm);

    if (status != QC_OK) {
        fprintf(stderr, "rank %d: %s\n", options.rank, qc_last_error());
        return 1;
    }
    printf("rank %d: the sum is %g\n", options.rank, values[0]);
    return 0;
}
