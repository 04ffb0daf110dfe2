/* Says how to make a server run with the settings of a sweep's answer. */
#ifndef HARNESS_RESULTS_APPLY_H
#define HARNESS_RESULTS_APPLY_H

#include "results/answer.h"

/* How to apply the answers for all sizes of one job. */
typedef struct recipe {
    char *title;        /* such as "all-reduce of bf16 on 6 ranks" */
    text_list commands; /* lines for a shell, in order */
    text_list notes;    /* sentences on what the commands cannot do */
} recipe;

typedef struct recipe_list {
    recipe *items;
    size_t count;
} recipe_list;

/* Makes a recipe for each job of the library that had a choice which a user can apply. */
recipe_list find_recipes(const result_file *file, const answer_list *answers);
void recipe_list_free(recipe_list *list);

#endif
