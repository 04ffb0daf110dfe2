/* The two builds that --paired compares: qcoll programs, or kernels of the user's that this program
 * runs. */
#ifndef HARNESS_COMMANDS_COMPARE_BUILDS_H
#define HARNESS_COMMANDS_COMPARE_BUILDS_H

#include "results/result_reader.h"

typedef struct build {
    const char *path;
    text_list command;        /* of its sweep */
    char *link_folder, *link; /* to a kernel; NULL for a program */
} build;

typedef struct build_pair {
    build sides[2];
    char *folder, *result_path, *log_path;
} build_pair;

/* The operands are the old build, the new one, and a sweep's arguments. Close it either way. */
bool build_pair_open(build_pair *builds, const text_list *operands, problem *why);
void build_pair_close(build_pair *builds);

/* Runs one side's sweep. Its rows may be wrong or have failed. After an interrupt `run` is empty.
 */
bool build_pair_sweep(const build_pair *builds, int side, result_file *run, problem *why);

bool has_failed_row(const result_file *file);

#endif
