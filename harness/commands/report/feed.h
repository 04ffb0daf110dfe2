/* Functions shared by feed.c, feed_series.c and feed_settings.c, which write the report's JSON. */
#ifndef HARNESS_COMMANDS_REPORT_FEED_H
#define HARNESS_COMMANDS_REPORT_FEED_H

#include "results/comparison.h"

void describe_pair(json_object *object, const row_pair *pair);

/* Adds to `run` the best settings that the sweep found, the commands that apply them, and the row
 * that each chart of settings marks as best. */
void describe_best_settings(json_object *run, result_file *file);

/* Adds the racks and histories among the result files to `root`. A rack is one sweep run on several
 * hosts, and a history is one sweep repeated over time. Lists in `shown` the files to report in
 * full: one from each rack or history, and every file that belongs to neither. */
bool describe_series(json_object *root, const text_list *paths, text_list *shown, problem *why);

void put_texts(json_object *object, const char *key, const text_list *texts);

#endif
