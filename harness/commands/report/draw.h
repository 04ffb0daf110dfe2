#ifndef HARNESS_COMMANDS_REPORT_DRAW_H
#define HARNESS_COMMANDS_REPORT_DRAW_H

#include "cases/options/request.h"

/* Writes the page for the files that are the operands. Returns an exit status. */
int draw_report(request *asked);

/* What the Python is given: rows, pairs and verdicts, as `compare` finds them. It is one JSON
 * object, which harness/commands/report/results.py reads. */
bool report_feed_write(FILE *feed, const request *asked, problem *why);

#endif
