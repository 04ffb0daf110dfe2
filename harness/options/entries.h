/* Flags and config files, read into one form: keys with their values, not yet interpreted. */
#ifndef HARNESS_OPTIONS_ENTRIES_H
#define HARNESS_OPTIONS_ENTRIES_H

#include "options/request.h"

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

/* Reads the words after the command's name. Keys come out as the tables spell them. */
bool read_flags(const command *cmd, int argc, char *const *argv, entry_list *flags,
                text_list *operands, problem *why);

/* `source` names the text in errors. */
bool read_config(const char *text, const char *source, entry_list *entries, problem *why);

#endif
