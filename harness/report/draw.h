#ifndef HARNESS_REPORT_DRAW_H
#define HARNESS_REPORT_DRAW_H

#include "options/request.h"

/* Writes the page for the result files that are the operands. Returns an exit status. */
int draw_report(request *asked);

#endif
