/* `qcoll tune` searches on this machine, writes a profile or a config, and shows what it found. */
#ifndef HARNESS_COMMANDS_TUNE_TUNE_H
#define HARNESS_COMMANDS_TUNE_TUNE_H

#include "cases/options/request.h"
#include "results/accuracy_bound.h"

typedef struct tune_settings {
    double budget_seconds;
    accuracy_bound bound;
    bool dry_run;
} tune_settings;

/* Tunes what the request asks for, and returns the exit status. */
int tune_and_save(request *asked, const tune_settings *settings);

#endif
