/* Keeps text from a file or a user as text, wherever it is shown. The caller frees the results. */
#ifndef HARNESS_BASE_QUOTING_H
#define HARNESS_BASE_QUOTING_H

#include "base/words.h"

/* Bytes that are not UTF-8 become \xNN. The others here do that too. */
char *valid_utf8(const char *text);

/* So do control characters. */
char *quoted_for_terminal(const char *text);

/* The first few names, each on an indented line of its own, to follow a message. */
char *listed_for_terminal(const text_list *names);

/* A table cell without markup. */
char *quoted_for_markdown(const char *text);

/* A field that no spreadsheet takes for a formula. */
char *quoted_for_csv(const char *text);

/* In place: each byte that is not UTF-8 becomes a question mark. */
void replace_invalid_utf8(char *text);

#endif
