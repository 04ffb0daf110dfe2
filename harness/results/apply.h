/* Turns a sweep's best settings into shell commands that make an inference server use them. */
#ifndef HARNESS_RESULTS_APPLY_H
#define HARNESS_RESULTS_APPLY_H

#include "results/answer.h"

/* How to apply the best settings for one job, which is one kind of call at all of its sizes. */
typedef struct recipe {
    char *title;        /* such as "all-reduce of bf16 on 6 ranks" */
    text_list commands; /* lines for a shell, in order */
    text_list notes;    /* sentences on what the commands cannot do */
} recipe;

typedef struct recipe_list {
    recipe *items;
    size_t count;
} recipe_list;

/* Makes a recipe for each job that ran on qcoll's library. Skips a job unless the sweep varied a
 * setting that a user can apply, such as the tuning or a collective's number of workers. */
recipe_list find_recipes(const result_file *file, const answer_list *answers);
void recipe_list_free(recipe_list *list);

#endif
