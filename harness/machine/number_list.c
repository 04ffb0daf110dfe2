/* Formats and parses lists of CPUs and nodes, such as "0-3,8". */
#include "machine/topology.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/words.h"

char *number_list_text(const int *numbers, int count) {
    char *text = text_printf("%s", "");
    for (int first = 0, last; first < count; first = last + 1) {
        for (last = first; last + 1 < count && numbers[last + 1] == numbers[last] + 1;)
            last++;
        text_append(&text, first ? ",%d" : "%d", numbers[first]);
        if (last > first) text_append(&text, "-%d", numbers[last]);
    }
    return text;
}

/* Reads a CPU number, and skips the spaces on both sides of it. */
static bool read_cpu(const char *text, size_t *at, int *cpu, problem *why) {
    *at += strspn(text + *at, " \t");
    if (!isdigit((unsigned char)text[*at]))
        return fail(why, "column %zu: expected a CPU number", *at + 1);
    char *end;
    const unsigned long number = strtoul(text + *at, &end, 10);
    if (number >= QC_MAX_CPUS)
        return fail(why, "column %zu: CPU numbers end at %d", *at + 1, QC_MAX_CPUS - 1);
    *cpu = (int)number;
    *at = (size_t)(end - text) + strspn(end, " \t");
    return true;
}

static bool read_range(const char *text, size_t *at, int *first, int *last, problem *why) {
    const size_t column = *at + 1;
    if (!read_cpu(text, at, first, why)) return false;
    *last = *first;
    if (text[*at] != '-') return true;
    ++*at;
    if (!read_cpu(text, at, last, why)) return false;
    return *last >= *first || fail(why, "column %zu: %d-%d runs backwards", column, *first, *last);
}

bool cpu_lists_parse(const char *text, cpu_lists *lists, problem *why) {
    lists->count = lists->starts[0] = 0;
    int total = 0;
    for (size_t at = 0;; at++) {
        int first, last;
        if (!read_range(text, &at, &first, &last, why)) return false;
        if (last - first >= QC_MAX_CPUS - total)
            return fail(why, "the lists hold more than %d CPUs", QC_MAX_CPUS);
        while (first <= last)
            lists->cpus[total++] = first++;
        if (text[at] == ',') continue;
        lists->starts[++lists->count] = total;
        if (!text[at]) return true;
        if (text[at] != '|') return fail(why, "column %zu: expected ',' or '|'", at + 1);
    }
}
