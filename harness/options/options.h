/* The keys that a command takes: its own options, the shared ones, and the axes. */
#ifndef HARNESS_OPTIONS_OPTIONS_H
#define HARNESS_OPTIONS_OPTIONS_H

#include "options/request.h"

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

#endif
