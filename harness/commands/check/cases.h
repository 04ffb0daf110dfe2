/* Turns the axes that the user gave into the series of calls that `qcoll check` runs. */
#ifndef HARNESS_COMMANDS_CHECK_CASES_H
#define HARNESS_COMMANDS_CHECK_CASES_H

#include "cases/options/request.h"
#include "commands/check/checked/series.h"

bool axis_is_drawn(axis which);
bool axis_is_unchecked(axis which);

/* A series is the list of calls that one communicator makes. There is one series for each
 * combination of rank count, worker count, instruction set and protocol (the library's or the
 * `reference` baseline's). */
typedef struct series_list {
    qc_series *items;
    size_t count;
} series_list;

/* Fills `list` with series of at least `calls` calls each. The caller must set the number of
 * simulated hosts, `hosts`, in each series, and free the list even on failure. */
bool plan_series(request *asked, size_t calls, series_list *list, problem *why);
void series_list_free(series_list *list);

#endif
