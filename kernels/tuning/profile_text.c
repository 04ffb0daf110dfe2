#include "tuning/profile_text.h"

#include <inttypes.h>
#include <string.h>

#include "platform/error.h"

#define refuse(...) (qc_set_error(__VA_ARGS__), false)

static const char blanks[] = " \t\r";

static int lower(char letter) {
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

static size_t common_length(const char *a, const char *b) {
    size_t length = 0;
    while (a[length] && lower(a[length]) == lower(b[length]))
        length++;
    return length;
}

int qc_compare_words(const char *a, const char *b) {
    const size_t length = common_length(a, b);
    return lower(a[length]) - lower(b[length]);
}

bool qc_same_word(const char *a, const char *b) {
    return qc_compare_words(a, b) == 0;
}

char *qc_after_word(char *line, const char *word) {
    const size_t length = common_length(line, word), gap = strspn(line + length, blanks);
    return !word[length] && gap ? line + length + gap : NULL;
}

qc_lines qc_lines_of(char *text) {
    return (qc_lines){.rest = text + (strncmp(text, "\xEF\xBB\xBF", 3) ? 0 : 3)};
}

char *qc_next_line(qc_lines *lines) {
    while (*lines->rest || !lines->number) {
        char *line = lines->rest + strspn(lines->rest, " \t");
        char *end = line + strcspn(line, "\r\n");
        lines->rest = end + (*end == '\r');
        lines->rest += *lines->rest == '\n';
        lines->number++;
        *end = '\0';
        size_t length = strcspn(line, "#");
        while (length && strchr(blanks, line[length - 1]))
            length--;
        line[length] = '\0';
        if (length) return line;
    }
    return NULL;
}

/* Returns the word at *cursor, ended with a NUL, and moves past the separators after it. */
static char *take_word(char **cursor, const char *separators, bool *had_equals) {
    char *word = *cursor, *end = word + strcspn(word, separators);
    const size_t gap = strspn(end, separators);
    *had_equals = memchr(end, '=', gap) != NULL;
    *cursor = end + gap;
    *end = '\0';
    return word;
}

bool qc_split_fields(char *line, qc_field *fields, size_t count) {
    while (*line) {
        bool had_equals;
        const char *key = take_word(&line, " \t=", &had_equals);
        if (!had_equals || !*line) return refuse("expected KEY=VALUE, not '%.40s'", key);
        size_t i = 0;
        while (i < count && !qc_same_word(key, fields[i].key))
            i++;
        if (i == count) return refuse("unknown key '%.40s'", key);
        if (fields[i].value) return refuse("'%s' is given twice", fields[i].key);
        fields[i].value = take_word(&line, blanks, &had_equals);
    }
    for (size_t i = 0; i < count; i++)
        if (!fields[i].value) return refuse("'%s' is missing", fields[i].key);
    return true;
}

bool qc_field_choice(qc_field field, const char *const *names, int *index) {
    for (*index = 0; names[*index]; ++*index)
        if (qc_same_word(field.value, names[*index])) return true;
    return refuse("unknown %s '%.40s'", field.key, field.value);
}

bool qc_field_count(qc_field field, uint64_t min, uint64_t max, uint64_t *count) {
    static const char suffixes[] = "kmg";
    const char *cursor = field.value;
    for (*count = 0; *cursor >= '0' && *cursor <= '9' && *count <= max; cursor++)
        *count = *count * 10 + (uint64_t)(*cursor - '0');
    const bool has_digits = cursor > field.value;
    const char *suffix = *cursor ? strchr(suffixes, lower(*cursor)) : NULL;
    const int shift = suffix ? 10 * (int)(suffix - suffixes + 1) : 0;
    if (has_digits && !cursor[suffix != NULL] && *count <= max >> shift && *count << shift >= min) {
        *count <<= shift;
        return true;
    }
    return refuse("%s must be a whole number from %" PRIu64 " to %" PRIu64 ", not '%.40s'",
                  field.key, min, max, field.value);
}

bool qc_field_range(qc_field field, uint64_t max, uint64_t *first, uint64_t *last) {
    char *dots = strstr(field.value, "..");
    if (!dots) return refuse("%s must be FIRST..LAST, not '%.40s'", field.key, field.value);
    *dots = '\0';
    return qc_field_count(field, 0, max, first) &&
           qc_field_count((qc_field){field.key, dots + 2}, *first, max, last);
}
