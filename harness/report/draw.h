#ifndef HARNESS_REPORT_DRAW_H
#define HARNESS_REPORT_DRAW_H

#include "options/request.h"

/* What a recommended format may lose. NaN where no flag says. */
typedef struct report_settings {
    double max_kl, min_snr_db;
} report_settings;

/* Writes the page for the files that are the operands. Returns an exit status. */
int draw_report(request *asked, const report_settings *settings);

/* What the Python is given: rows, pairs and verdicts, as `compare` finds them. It is one JSON
 * object, which harness/report/results.py reads. */
bool report_feed_write(FILE *feed, const text_list *paths, const report_settings *settings,
                       problem *why);

#endif
