/* The small pieces of text that users type: names, counts, and yes or no. */
#ifndef HARNESS_BASE_WORDS_H
#define HARNESS_BASE_WORDS_H

#include "base/base.h"

/* Ignores letter case, and takes _ for -. */
bool same_word(const char *a, const char *b);

/* Lists of words end with NULL. The position of `word`, or -1. */
int word_index(const char *const *words, const char *word);

/* "a, b, c". The caller frees it. */
char *join_words(const char *const *words);

/* Sets "unknown KIND 'TYPED'", with the nearest word if one is near, and all that are allowed. */
void unknown_word(problem *why, const char *kind, const char *typed, const char *const *words);

/* The word that `typed` is likely a slip for, or NULL. */
const char *nearest_word(const char *const *words, const char *typed);

/* Cuts the white space off both ends, in place. */
char *trim(char *text);

/* Digits, then perhaps K, M or G for a power of 1024. */
bool parse_count(const char *text, int64_t *count);

/* on, yes, true or 1, and their opposites. */
bool parse_switch(const char *text, bool *on);

/* Appends to text from the heap, or to NULL. */
PRINTF_LIKE(2) void text_append(char **text, const char *format, ...);

/* A NULL follows the last item, so that the list can serve as words or as argv. */
typedef struct text_list {
    char **items;
    size_t count;
} text_list;

/* Returns the new item, which the list owns. */
PRINTF_LIKE(2) char *text_list_add(text_list *list, const char *format, ...);
void text_list_free(text_list *list);

#endif
