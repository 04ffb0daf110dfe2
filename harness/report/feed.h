/* What the report's Python is given: rows, pairs and verdicts, as `compare` finds them. */
#ifndef HARNESS_REPORT_FEED_H
#define HARNESS_REPORT_FEED_H

#include <stdio.h>

#include "options/request.h"

/* One JSON object, which harness/report/results.py reads. */
bool report_feed_write(FILE *feed, const text_list *paths, problem *why);

#endif
