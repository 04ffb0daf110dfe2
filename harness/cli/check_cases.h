/* From the axes that the user gave to the series that `qcoll check` runs. */
#ifndef HARNESS_CLI_CHECK_CASES_H
#define HARNESS_CLI_CHECK_CASES_H

#include "checked/series.h"
#include "spec/request.h"

/* One series for each kind of group: ranks, workers, protocol and instruction set. */
typedef struct series_list {
    qc_series *items;
    size_t count;
} series_list;

/* Free the list even if this fails. */
bool plan_series(request *asked, size_t calls, series_list *list, problem *why);
void series_list_free(series_list *list);

#endif
