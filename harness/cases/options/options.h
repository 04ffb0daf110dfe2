/* Looks up and sets a command's keys. A key is the name of a flag or of a config entry. It names
 * one of the command's own options, an option that several commands share, or an axis. */
#ifndef HARNESS_CASES_OPTIONS_OPTIONS_H
#define HARNESS_CASES_OPTIONS_OPTIONS_H

#include "cases/options/request.h"

/* The values of the shared options when nothing sets them. */
extern const request request_defaults;

/* Returns the command's option at `index`, or NULL past the last. Its own options come first, and
 * then the shared ones that it takes. */
const option *option_at(const command *cmd, size_t index);
const option *option_find(const command *cmd, const char *name);

/* Returns the address of an option's value, in the request or in the command's settings. */
void *option_field(const command *cmd, const option *row, request *asked);

bool option_set(const command *cmd, const option *row, const char *value, request *asked,
                problem *why);

/* These find an option or axis by its name or its one-letter flag. They return its name as --help
 * spells it, or NULL. */
const char *key_find(const command *cmd, const char *name);
const char *key_of_letter(const command *cmd, char letter);

/* Reports an unknown key and the allowed ones. `prefix` is "--" for a flag, "" for a config key. */
void unknown_key(problem *why, const command *cmd, const char *prefix, const char *typed);

/* ---- Reading flags and config files into lists of keys and unparsed values ---- */

typedef struct entry {
    char *key; /* NULL for a [section] line, whose name is then in `value` */
    char *value;
    char *place; /* where the entry came from, for errors: "--ranks", or "sweep.ini: line 3" */
} entry;

typedef struct entry_list {
    entry *items;
    size_t count;
} entry_list;

void entry_list_add(entry_list *list, const char *key, const char *value, const char *place);

bool entry_list_has(const entry_list *entries, const char *key);

void entry_list_free(entry_list *list);

/* Splits the arguments after the command's name into flags and operands. Each flag is stored under
 * its full name, so -o becomes "output". An unknown flag is an error, but the flags after it are
 * still read. */
bool read_flags(const command *cmd, int argc, char *const *argv, entry_list *flags,
                text_list *operands, problem *why);

/* Parses config text into entries. `source` names the text in errors. */
bool read_config(const char *text, const char *source, entry_list *entries, problem *why);

#endif
