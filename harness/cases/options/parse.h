/* Parses a command line into a request, and prints help from the tables of options. */
#ifndef HARNESS_CASES_OPTIONS_PARSE_H
#define HARNESS_CASES_OPTIONS_PARSE_H

#include "cases/options/axis_list.h"

typedef struct program {
    /* All commands, ending with NULL. One config file can serve several commands, since each
     * ignores the keys that belong to the others. */
    const command *const *commands;
    place_check_fn *check_place; /* checks the syntax of each --place value; NULL skips that */
} program;

extern const program qcoll_program;

/* Config text to use in place of the command line's file, such as the copy in a result file. */
typedef struct saved_config {
    const char *text;
    const char *source; /* names the text in errors */
} saved_config;

/* Parses a command line, in which argv[1] is the command's name. If `saved` is not NULL, it
 * replaces the config file. Call request_free() even if parsing fails. */
bool request_parse(const program *all, const command *cmd, int argc, char **argv,
                   const saved_config *saved, request *asked, problem *why);
void request_free(const command *cmd, request *asked);

void print_program_help(const program *all);
void print_command_help(const command *cmd);

#endif
