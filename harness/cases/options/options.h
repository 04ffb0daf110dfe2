/* The keys that a command takes: its own options, the shared ones, and the axes. */
#ifndef HARNESS_CASES_OPTIONS_OPTIONS_H
#define HARNESS_CASES_OPTIONS_OPTIONS_H

#include "cases/options/request.h"

/* The values of the shared options when nothing sets them. */
extern const request request_defaults;

/* The command's own options and then the shared ones that it takes; NULL past the last. */
const option *option_at(const command *cmd, size_t index);
const option *option_find(const command *cmd, const char *name);

/* Where an option's value is kept: in the request, or in the command's settings. */
void *option_field(const command *cmd, const option *row, request *asked);

bool option_set(const command *cmd, const option *row, const char *value, request *asked,
                problem *why);

/* An option's or axis's name as its table spells it, or NULL. */
const char *key_find(const command *cmd, const char *name);
const char *key_of_letter(const command *cmd, char letter);

/* Says what is allowed in place of `typed`. Flags have the prefix "--" and config keys "". */
void unknown_key(problem *why, const command *cmd, const char *prefix, const char *typed);

/* ---- Flags and config files, read into one form: keys with values, not yet interpreted ---- */

typedef struct entry {
    char *key; /* NULL where a config section starts; the value is then its name */
    char *value;
    char *place; /* for errors: "--ranks", or "sweep.ini: line 3" */
} entry;

typedef struct entry_list {
    entry *items;
    size_t count;
} entry_list;

/* Copies the texts. */
void entry_list_add(entry_list *list, const char *key, const char *value, const char *place);

bool entry_list_has(const entry_list *entries, const char *key);

void entry_list_free(entry_list *list);

/* Reads the words after the command's name. Keys come out as the tables spell them. An unknown
 * flag is an error, but those after it are still read. */
bool read_flags(const command *cmd, int argc, char *const *argv, entry_list *flags,
                text_list *operands, problem *why);

/* `source` names the text in errors. */
bool read_config(const char *text, const char *source, entry_list *entries, problem *why);

#endif
