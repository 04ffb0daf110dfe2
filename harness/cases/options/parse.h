/* From a command line to a request, and from the tables to help. */
#ifndef HARNESS_CASES_OPTIONS_PARSE_H
#define HARNESS_CASES_OPTIONS_PARSE_H

#include "cases/options/axis_list.h"

typedef struct program {
    /* Ends with NULL. One config can serve several of them: each passes over the others' keys. */
    const command *const *commands;
    place_check_fn *check_place; /* may be NULL */
} program;

extern const program qcoll_program;

/* A config that is not to be read from the file that the command line names. */
typedef struct saved_config {
    const char *text;
    const char *source; /* for errors */
} saved_config;

/* argv[1] is the command's name, and `saved` is usually NULL. Call request_free() either way. */
bool request_parse(const program *all, const command *cmd, int argc, char **argv,
                   const saved_config *saved, request *asked, problem *why);
void request_free(const command *cmd, request *asked);

/* These write to stdout. */
void print_program_help(const program *all);
void print_command_help(const command *cmd);

#endif
