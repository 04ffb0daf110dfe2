/* The part of a result's context that says what was run, by which build, and when. */
#ifndef HARNESS_RESULTS_CONTEXT_H
#define HARNESS_RESULTS_CONTEXT_H

#include <json.h>

#include "options/request.h"

enum { QCOLL_FORMAT_VERSION = 1 };

typedef struct build_info {
    const char *version;
    const char *commit;
    const char *compiler;
    const char *type; /* as CMake names it */
} build_info;

/* The machine adds its own keys. */
json_object *context_create(const request *asked, const build_info *build);

/* What a result keeps for running its sweep again. */
typedef struct recorded_run {
    text_list command;
    char *config;
    char *profile;
    int64_t seed;
} recorded_run;

/* Call recorded_run_free() either way. */
bool recorded_run_read(const char *path, recorded_run *run, problem *why);
void recorded_run_free(recorded_run *run);

#endif
