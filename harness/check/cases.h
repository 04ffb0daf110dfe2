/* From the axes that the user gave to the series that `qcoll check` runs. */
#ifndef HARNESS_CHECK_CASES_H
#define HARNESS_CHECK_CASES_H

#include "checked/series.h"
#include "options/request.h"

enum {
    DRAWN_AXES = 1 << AXIS_IN | 1 << AXIS_FORMAT | 1 << AXIS_SCALE | 1 << AXIS_GROUP |
                 1 << AXIS_MX_RULE | 1 << AXIS_OUT | 1 << AXIS_ACTIVE_WORKERS | 1 << AXIS_CHUNK |
                 1 << AXIS_ALGORITHM | 1 << AXIS_STORE | 1 << AXIS_ZERO_COPY,
    UNCHECKED_AXES = (1 << AXIS_COUNT) - (1 << AXIS_LAUNCH), /* launch and all that follow it */
};

/* One series for each kind of group: ranks, workers, protocol and instruction set. */
typedef struct series_list {
    qc_series *items;
    size_t count;
} series_list;

/* Free the list even if this fails. */
bool plan_series(request *asked, size_t calls, series_list *list, problem *why);
void series_list_free(series_list *list);

#endif
