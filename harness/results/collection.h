/* Holds many results at once, as from a rack or a host's history, by keeping only each row's time.
 */
#ifndef HARNESS_RESULTS_COLLECTION_H
#define HARNESS_RESULTS_COLLECTION_H

#include <math.h>

#include "results/result_reader.h"

typedef struct run_summary {
    const char *path;
    char *host, *cpu, *date, *commit; /* each is empty if the file does not say */
    double date_seconds;              /* since 1970, or NaN */
    estimate *times;                  /* log times, by the collection's rows; see run_time() */
    size_t time_count;
    size_t faulty_rows; /* These were wrong, or failed. */
    text_list findings; /* from host_findings() */
} run_summary;

typedef struct collection {
    text_list names; /* of the rows of all runs */
    run_summary *runs;
    size_t count;
} collection;

/* Reads the files on all allowed CPUs. The caller must free `all` even if that fails. */
bool collection_read(const text_list *paths, collection *all, problem *why);
void collection_free(collection *all);

/* The value is NaN if the run lacks the row, or its time proves nothing. */
static inline estimate run_time(const run_summary *run, size_t row) {
    return row < run->time_count ? run->times[row] : (estimate){.value = NAN};
}

/* Some of a collection's runs. */
typedef struct run_list {
    const run_summary **runs;
    size_t count;
} run_list;

/* Groups the runs of one CPU model that have most of their rows in common, each group from its
 * oldest run on. The caller frees each group's `runs`, and the array. */
run_list *collection_group(const collection *all, size_t *count);

#endif
