/* Decides which --data file belongs to which rank. */
#include "data/rank_files.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

/* The ways in which locales sort text. All are tried, since the shell that sorted the paths may
 * have had another locale, as when qcoll runs in a container. */
typedef enum collation { BY_BYTES, PUNCTUATION_FIRST, PUNCTUATION_IGNORED, COLLATIONS } collation;

/* Consumes one letter and returns its sort weight, which is 0 at the end of the text. */
static int take_letter(const char **text, collation order) {
    const unsigned char letter = (unsigned char)*(*text)++;
    if (!letter || order == BY_BYTES) return letter;
    if (!ispunct(letter) && letter != ' ') return tolower(letter);
    return order == PUNCTUATION_FIRST ? 1 : take_letter(text, order);
}

static bool comes_before(const char *a, const char *b, collation order) {
    const bool tie_break = strcmp(a, b) != 0;
    for (;;) {
        const int left = take_letter(&a, order), right = take_letter(&b, order);
        if (left != right) return left < right;
        if (!left) return tie_break;
    }
}

static bool is_sorted_as_text(const char *const *paths, size_t count) {
    for (collation order = 0; order < COLLATIONS; order++) {
        size_t sorted = 1;
        while (sorted < count && comes_before(paths[sorted - 1], paths[sorted], order))
            sorted++;
        if (sorted >= count) return true;
    }
    return false;
}

bool differ_only_in_numbers(const char *a, const char *b) {
    for (;; a++, b++) {
        a += strspn(a, DIGITS);
        b += strspn(b, DIGITS);
        if (*a != *b || !*a) return *a == *b;
    }
}

static int by_numbers(const void *a, const void *b) {
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

/* Returns whether some path has a higher number than the next, as rank11 has before rank2. */
static bool has_number_out_of_order(const char *const *paths, size_t count) {
    for (size_t i = 1; i < count; i++) {
        const char *a = paths[i - 1], *b = paths[i];
        while (*a && *a == *b)
            a++, b++;
        if ((isdigit((unsigned char)*a) || isdigit((unsigned char)*b)) &&
            strverscmp(paths[i - 1], paths[i]) > 0)
            return true;
    }
    return false;
}

/* Returns whether the paths' last numbers are 0, 1, 2 and so on, as in node12_rank0 node7_rank1. */
static bool end_in_their_ranks(const char *const *paths, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const char *last = "";
        for (const char *at = paths[i]; *(at += strcspn(at, DIGITS)); at += strspn(at, DIGITS))
            last = at;
        if (!*last || strtoul(last, NULL, 10) != i) return false;
    }
    return true;
}

static bool sort_matches(const char **paths, size_t count) {
    if (!is_sorted_as_text(paths, count) || !has_number_out_of_order(paths, count) ||
        end_in_their_ranks(paths, count))
        return false;
    qsort((void *)paths, count, sizeof *paths, by_numbers);
    return true;
}

bool put_in_rank_order(const char **paths, size_t count) {
    if (sort_matches(paths, count)) return true;
    /* The paths may come from several shell patterns. So sort each stretch of neighbouring paths
     * that differ only in their numbers. */
    bool moved = false;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && differ_only_in_numbers(paths[first], paths[end]))
            end++;
        moved |= sort_matches(paths + first, end - first);
    }
    return moved;
}
