/* Runs the two builds that --paired compares. They are either two qcoll programs, or two builds of
 * a user's kernel that this program loads. */
#ifndef HARNESS_COMMANDS_COMPARE_BUILDS_H
#define HARNESS_COMMANDS_COMPARE_BUILDS_H

#include "results/result_reader.h"

typedef struct build {
    const char *path;
    text_list command;        /* the command line of this build's sweep */
    char *link_folder, *link; /* a symbolic link to the kernel; NULL for a program */
} build;

typedef struct build_pair {
    build sides[2];
    char *folder, *result_path, *log_path;
} build_pair;

/* The operands are the old build, the new build, and a sweep's arguments. The caller must close the
 * pair even if opening fails. */
bool build_pair_open(build_pair *builds, const text_list *operands, problem *why);
void build_pair_close(build_pair *builds);

/* Runs one side's sweep into `run`. Wrong or failed rows still count as success. After an
 * interrupt, `run` is empty. */
bool build_pair_sweep(const build_pair *builds, int side, result_file *run, problem *why);

bool has_failed_row(const result_file *file);

#endif
