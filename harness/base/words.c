#include "base/words.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "platform/sizes.h"

enum { LONGEST_SLIP = 40 };

static int fold(char letter) {
    return letter == '_' ? '-' : tolower((unsigned char)letter);
}

static size_t shared_prefix(const char *a, const char *b) {
    size_t length = 0;
    while (a[length] && fold(a[length]) == fold(b[length]))
        length++;
    return length;
}

bool same_word(const char *a, const char *b) {
    const size_t length = shared_prefix(a, b);
    return !a[length] && !b[length];
}

int word_index(const char *const *words, const char *word) {
    for (int i = 0; words && words[i]; i++)
        if (same_word(words[i], word)) return i;
    return -1;
}

char *join_words(const char *const *words) {
    char *text = allocate(1, 1);
    for (int i = 0; words && words[i]; i++)
        text_append(&text, "%s%s", i ? ", " : "", words[i]);
    return text;
}

/* Counts the fewest edits that turn `a` into `b`. An edit adds, drops or changes a letter, or swaps
 * two adjacent letters. */
static size_t edit_distance(const char *a, const char *b) {
    const size_t rows = strnlen(a, LONGEST_SLIP), columns = strnlen(b, LONGEST_SLIP);
    size_t cost[LONGEST_SLIP + 1][LONGEST_SLIP + 1] = {{0}};
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            cost[i][j] = i + j;
            if (!i || !j) continue;
            cost[i][j] = qc_min(qc_min(cost[i - 1][j], cost[i][j - 1]) + 1,
                                cost[i - 1][j - 1] + (fold(a[i - 1]) != fold(b[j - 1])));
            if (i > 1 && j > 1 && fold(a[i - 1]) == fold(b[j - 2]) &&
                fold(a[i - 2]) == fold(b[j - 1]))
                cost[i][j] = qc_min(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[rows][columns];
}

const char *nearest_word(const char *const *words, const char *typed) {
    const size_t length = strlen(typed);
    const char *nearest = NULL;
    size_t least = length > 4 ? 3 : 2;
    for (; words && *words; words++) {
        const bool cut_short = length >= 3 && shared_prefix(typed, *words) == length;
        const size_t distance = cut_short ? 1 : edit_distance(typed, *words);
        if (distance >= least) continue;
        least = distance;
        nearest = *words;
    }
    return nearest;
}

void unknown_word(problem *why, const char *kind, const char *typed, const char *const *words) {
    const char *nearest = nearest_word(words, typed);
    AUTO_FREE char *allowed = join_words(words);
    problem_set(why, "unknown %s '%.60s'", kind, typed);
    if (nearest) problem_set(why, "%s (did you mean '%s'?)", why->text, nearest);
    problem_set(why, "%s; allowed: %s", why->text, allowed);
}

char *trim(char *text) {
    while (isspace((unsigned char)*text))
        text++;
    for (size_t end = strlen(text); end && isspace((unsigned char)text[end - 1]); end--)
        text[end - 1] = '\0';
    return text;
}

bool parse_count(const char *text, int64_t *count) {
    static const char *const suffixes[] = {"", "K", "M", "G", NULL};
    if (!isdigit((unsigned char)*text)) return false;
    for (*count = 0; isdigit((unsigned char)*text); text++) {
        if (__builtin_mul_overflow(*count, 10, count) ||
            __builtin_add_overflow(*count, *text - '0', count))
            return false;
    }
    const int power = word_index(suffixes, text);
    return power >= 0 && !__builtin_mul_overflow(*count, INT64_C(1) << 10 * power, count);
}

bool parse_switch(const char *text, bool *on) {
    static const char *const words[] = {"off", "on", "no", "yes", "false", "true", "0", "1", NULL};
    const int index = word_index(words, text);
    if (index >= 0) *on = index % 2;
    return index >= 0;
}

void text_append(char **text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *added = text_vprintf(format, arguments);
    va_end(arguments);
    const size_t length = *text ? strlen(*text) : 0, bytes = strlen(added) + 1;
    *text = reallocate(*text, length + bytes, 1);
    memcpy(*text + length, added, bytes);
}

char *text_list_add(text_list *list, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = text_vprintf(format, arguments);
    va_end(arguments);
    list->items = with_room(list->items, list->count + 1, sizeof text);
    list->items[list->count++] = text;
    list->items[list->count] = NULL;
    return text;
}

bool text_list_has(const text_list *list, const char *text) {
    FOR_EACH (item, list->items, list->count)
        if (!strcmp(*item, text)) return true;
    return false;
}

void text_list_free(text_list *list) {
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (text_list){0};
}
