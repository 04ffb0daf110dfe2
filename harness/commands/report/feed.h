/* What the files that write the report's JSON share. */
#ifndef HARNESS_COMMANDS_REPORT_FEED_H
#define HARNESS_COMMANDS_REPORT_FEED_H

#include "results/comparison.h"

void describe_pair(json_object *object, const row_pair *pair);

/* Adds the sweep's answers, how to apply them, and the best row of each grid of settings. */
void describe_best_settings(json_object *run, result_file *file);

/* Finds the racks and the histories among many results, and adds them to `root`. Lists in `shown`
 * the files that the page shows in full: one of each rack or history, and all that are in none. */
bool describe_series(json_object *root, const text_list *paths, text_list *shown, problem *why);

void put_texts(json_object *object, const char *key, const text_list *texts);

#endif
