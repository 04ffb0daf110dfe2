/* Holds many result files at once, such as one from each host of a rack, or one host's files over
 * time. Each file is called a run. Of its rows, only the times are kept. */
#ifndef HARNESS_RESULTS_COLLECTION_H
#define HARNESS_RESULTS_COLLECTION_H

#include <math.h>

#include "results/result_reader.h"

typedef struct run_summary {
    const char *path;
    char *host, *cpu, *date, *commit; /* each is empty if the file does not say */
    double date_seconds;              /* since 1970, or NaN */
    /* The logarithm of each row's time in seconds, indexed like the collection's `names`. */
    estimate *times;
    size_t time_count;
    size_t faulty_rows; /* how many rows failed or had wrong output */
    text_list findings; /* sentences on what is abnormal about the host */
} run_summary;

typedef struct collection {
    text_list names; /* the name of every row that any run has */
    run_summary *runs;
    size_t count;
} collection;

/* Reads the files in parallel. The caller must free `all` even if reading fails. */
bool collection_read(const text_list *paths, collection *all, problem *why);
void collection_free(collection *all);

/* Returns a row's log time in a run. Its value is NaN if the run lacks the row, or if the row
 * failed, had wrong output or had workers that shared CPUs. */
static inline estimate run_time(const run_summary *run, size_t row) {
    return row < run->time_count ? run->times[row] : (estimate){.value = NAN};
}

/* Some of a collection's runs. */
typedef struct run_list {
    const run_summary **runs;
    size_t count;
} run_list;

/* Groups the runs that have the same CPU model and at least half of their rows in common. Each
 * group is sorted oldest first. The caller frees each group's `runs`, and the array. */
run_list *collection_group(const collection *all, size_t *count);

#endif
