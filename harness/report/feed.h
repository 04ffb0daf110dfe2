/* What the report's Python is given: result files as `compare` reads them. */
#ifndef HARNESS_REPORT_FEED_H
#define HARNESS_REPORT_FEED_H

#include <stdio.h>

#include "options/request.h"

/* A line of JSON for each file. harness/report/results.py reads them. */
bool report_feed_write(FILE *feed, const text_list *paths, problem *why);

#endif
