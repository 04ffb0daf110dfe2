/* inih parses the lines. It is fed them one by one, because it would otherwise split a long line
 * in silence, take an indented key for more of the last value, and pass over an empty section. */
#include <ctype.h>
#include <ini.h>
#include <stdlib.h>
#include <string.h>

#include "base/words.h"
#include "options/entries.h"

enum { MAX_ENTRIES = 10000 };

/* Fed after each section line, to make inih report it. No line of the file can hold a newline. */
static const char section_marker[] = "\n";

typedef struct feeder {
    char *rest;
    const char *source;
    int line;
    const char *held_back; /* the end of a line too long for inih */
    bool section_is_due;
    bool awaiting_entry; /* inih has been fed a line and has made nothing of it yet */
    entry_list *entries;
    size_t value_length; /* of the last entry: measuring it for each line would be quadratic */
} feeder;

/* A comment starts with # or ; at the start of the line or after white space. */
static void cut_comment(char *line) {
    for (char *at = line; *at; at++) {
        if ((*at == '#' || *at == ';') && (at == line || isspace((unsigned char)at[-1]))) {
            *at = '\0';
            return;
        }
    }
}

static bool continue_value(feeder *f, const char *line, bool indented) {
    if (!f->entries->count || *line == '[' || strchr(line, '=')) return false;
    entry *last = &f->entries->items[f->entries->count - 1];
    const bool open = !f->value_length || last->value[f->value_length - 1] == ',';
    const bool has_key = isalpha((unsigned char)*line) && line[strcspn(line, ":,(")] == ':';
    if (!last->key || has_key || !(indented || open)) return false;
    last->value = reallocate(last->value, f->value_length + strlen(line) + sizeof ", ", 1);
    const char *end = stpcpy(stpcpy(last->value + f->value_length, open ? " " : ", "), line);
    f->value_length = (size_t)(end - last->value);
    return true;
}

/* The next line that starts a section or an entry. */
static char *next_line(feeder *f) {
    while (f->rest) {
        char *raw = f->rest;
        char *end = raw + strcspn(raw, "\r\n");
        f->rest = *end ? end + (strncmp(end, "\r\n", 2) ? 1 : 2) : NULL;
        *end = '\0';
        f->line++;
        cut_comment(raw);
        char *line = trim(raw);
        if (*line && !continue_value(f, line, line != raw)) return line;
    }
    return NULL;
}

static char *feed_line(char *buffer, int capacity, void *context) {
    feeder *f = context;
    if (f->section_is_due) {
        f->section_is_due = false;
        f->held_back = section_marker;
        return memcpy(buffer, "section=", sizeof "section=");
    }
    const char *line = f->awaiting_entry || f->entries->count > MAX_ENTRIES ? NULL : next_line(f);
    if (!line) return NULL;

    size_t length = strnlen(line, (size_t)capacity - 3);
    while (isspace((unsigned char)line[length - 1]))
        length--;
    f->held_back = line + length;
    f->section_is_due = *line == '[' && line[length - 1] == ']';
    f->awaiting_entry = true;
    buffer[length] = '\0';
    return memcpy(buffer, line, length);
}

static char *unquote(char *value) {
    const bool opens = *value == '"' || *value == '\'';
    char *close = opens ? strchr(value + 1, *value) : NULL;
    if (!close || close[1]) return value;
    *close = '\0';
    return value + 1;
}

static int take_entry(void *context, const char *section, const char *key, const char *value) {
    feeder *f = context;
    const bool is_section = f->held_back == section_marker;
    char *place = text_printf("%s: line %d", f->source, f->line);
    char *whole =
        is_section ? text_printf("%s", section) : text_printf("%s%s", value, f->held_back);
    const char *bare = unquote(trim(whole));
    entry_list_add(f->entries, is_section ? NULL : key, bare, place);
    f->value_length = strlen(bare);
    free(whole);
    free(place);
    f->awaiting_entry = false;
    return 1;
}

bool read_config(const char *text, const char *source, entry_list *entries, problem *why) {
    char *copy = text_printf("%s", text);
    /* Text pasted from a web page brings no-break spaces. */
    for (char *at = copy; (at = strstr(at, "\xC2\xA0"));)
        at[0] = at[1] = ' ';
    feeder f = {.rest = copy, .source = source, .entries = entries};
    const int fault = ini_parse_stream(feed_line, &f, take_entry, &f);
    free(copy);
    if (fault || f.awaiting_entry)
        return fail(why, "%s: line %d: expected 'key = value' or '[section]'", source, f.line);
    if (entries->count > MAX_ENTRIES)
        return fail(why, "%s: more than the limit of %d keys and sections", source, MAX_ENTRIES);
    return true;
}
