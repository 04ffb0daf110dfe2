/* Parses what users type (names, counts, yes or no), and builds text and lists of words. */
#ifndef HARNESS_BASE_WORDS_H
#define HARNESS_BASE_WORDS_H

#include "base/base.h"

/* Compares two words, ignoring letter case and treating _ as -. */
bool same_word(const char *a, const char *b);

/* Returns the position of `word` in a list that ends with NULL, or -1. */
int word_index(const char *const *words, const char *word);

/* Makes a list of words that ends with NULL. */
#define WORD_LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Joins words as "a, b, c". The caller frees the result. */
char *join_words(const char *const *words);

/* Sets the problem to "unknown KIND 'TYPED'", with a likely correction and the allowed words. */
void unknown_word(problem *why, const char *kind, const char *typed, const char *const *words);

/* Returns the word of which `typed` is likely a misspelling, or NULL. */
const char *nearest_word(const char *const *words, const char *typed);

/* Cuts the white space off both ends, in place. */
char *trim(char *text);

/* Parses digits with an optional K, M or G, which are powers of 1024: "4K" gives 4096. */
bool parse_count(const char *text, int64_t *count);

/* Parses on, yes, true or 1, and off, no, false or 0. */
bool parse_switch(const char *text, bool *on);

/* Appends formatted text to *text, which must be NULL or a string on the heap. */
PRINTF_LIKE(2) void text_append(char **text, const char *format, ...);

/* A list of allocated strings. A NULL follows the last, so that `items` can serve as argv. */
typedef struct text_list {
    char **items;
    size_t count;
} text_list;

/* Appends a formatted string to the list. Returns that string, which the list owns. */
PRINTF_LIKE(2) char *text_list_add(text_list *list, const char *format, ...);
bool text_list_has(const text_list *list, const char *text);
void text_list_free(text_list *list);

#endif
