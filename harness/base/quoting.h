/* Escapes text from a file or a user, so that a terminal, Markdown or a spreadsheet shows it and
 * does not interpret it. Bytes that are not UTF-8 become \xNN. The caller frees the results. */
#ifndef HARNESS_BASE_QUOTING_H
#define HARNESS_BASE_QUOTING_H

#include "base/words.h"

/* Copies `text`, writing each byte that is not UTF-8 as \xNN. */
char *valid_utf8(const char *text);

/* Copies `text`, writing control characters and bytes that are not UTF-8 as \xNN. */
char *quoted_for_terminal(const char *text);

/* Formats the first five names, one per indented line, for appending to a message. Any others are
 * summed up as "and N more". */
char *listed_for_terminal(const text_list *names);

/* Escapes Markdown's markup, for a cell of a table. */
char *quoted_for_markdown(const char *text);

/* Quotes a CSV field so that no spreadsheet takes it for a formula. */
char *quoted_for_csv(const char *text);

/* Returns `text` as a single shell argument, in quotes if it needs them. */
char *quoted_for_shell(const char *text);

/* Replaces each byte that is not UTF-8 with a question mark, in place. */
void replace_invalid_utf8(char *text);

#endif
