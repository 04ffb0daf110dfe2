#ifndef HARNESS_COMMANDS_REPORT_DRAW_H
#define HARNESS_COMMANDS_REPORT_DRAW_H

#include "cases/options/request.h"

/* Writes the page for the files that are the operands. Returns an exit status. */
int draw_report(request *asked);

/* Writes the feed: one JSON object with all the rows, verdicts and choices that the page shows.
 * harness/commands/report/results.py reads it. */
bool report_feed_write(FILE *feed, const request *asked, problem *why);

#endif
