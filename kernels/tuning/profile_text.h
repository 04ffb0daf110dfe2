/* Splits a profile's text in place into lines and KEY=VALUE fields, whatever the locale. A parser
 * that returns false has set this thread's error message. */
#ifndef QC_TUNING_PROFILE_TEXT_H
#define QC_TUNING_PROFILE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct qc_lines {
    char *rest;
    size_t number; /* the number of the line last returned, counting from 1 */
} qc_lines;

qc_lines qc_lines_of(char *text);

/* Returns the next line without its # comment and outer blanks, or NULL at the end of the text.
 * Lines with nothing else are skipped. */
char *qc_next_line(qc_lines *lines);

/* Words are compared without regard to letter case. */
bool qc_same_word(const char *a, const char *b);
int qc_compare_words(const char *a, const char *b);

/* If `line` starts with `word` and a blank, returns the text after the blanks, or else NULL. */
char *qc_after_word(char *line, const char *word);

typedef struct qc_field {
    const char *key;
    char *value;
} qc_field;

/* Sets the `value` of each of `fields` from a line of KEY=VALUE pairs. The line must have each
 * field's `key` once, in any order, and no other key. */
bool qc_split_fields(char *line, qc_field *fields, size_t count);

/* Finds the field's value among `names`, which ends with NULL. */
bool qc_field_choice(qc_field field, const char *const *names, int *index);

/* Reads a count, which may end in K, M or G. `max` is at most 2^48. */
bool qc_field_count(qc_field field, uint64_t min, uint64_t max, uint64_t *count);
bool qc_field_range(qc_field field, uint64_t max, uint64_t *first, uint64_t *last);

#endif
