/* Parses config text: `key = value` lines under [section]s. No INI library is used, since they
 * reject lists that continue over several lines, indented keys, and long lines. */
#include <ctype.h>
#include <string.h>

#include "base/words.h"
#include "cases/options/options.h"

enum { MAX_ENTRIES = 10000 };

/* Takes the next line off the text, and cuts off any comment. A comment starts with # or ; at the
 * start of the line or after white space. */
static char *take_line(char **rest) {
    char *line = *rest, *end = line + strcspn(line, "\r\n");
    *rest = *end ? end + (strncmp(end, "\r\n", 2) ? 1 : 2) : NULL;
    *end = '\0';
    for (char *at = line; at < end; at++)
        if ((*at == '#' || *at == ';') && (at == line || isspace((unsigned char)at[-1])))
            *at = '\0';
    return line;
}

/* Appends the line to the previous entry's value if it is a continuation line. Such a line has no
 * key, and either is indented or follows a value that is empty or ends in a comma. *length tracks
 * the value's length, since calling strlen() for each line would take quadratic time. */
static bool continue_value(entry *last, size_t *length, const char *line, bool indented) {
    if (!last->key || *line == '[' || strchr(line, '=')) return false;
    const bool open = !*length || last->value[*length - 1] == ',';
    const bool has_key = isalpha((unsigned char)*line) && line[strcspn(line, ":,(")] == ':';
    if (has_key || !(indented || open)) return false;
    last->value = reallocate(last->value, *length + strlen(line) + sizeof ", ", 1);
    const char *end = stpcpy(stpcpy(last->value + *length, open ? " " : ", "), line);
    *length = (size_t)(end - last->value);
    return true;
}

static char *unquote(char *value) {
    const bool opens = *value == '"' || *value == '\'';
    char *close = opens ? strchr(value + 1, *value) : NULL;
    if (!close || close[1]) return value;
    *close = '\0';
    return value + 1;
}

/* Splits "key = value" or "[section]", and returns the value or the section's name, or NULL. */
static char *split_line(char *line, const char **key) {
    const bool is_section = *line == '[';
    char *mark = strpbrk(line, is_section ? "]" : "=:");
    if (!mark || (is_section && line[strlen(line) - 1] != ']')) return NULL;
    *mark = '\0';
    *key = is_section ? NULL : trim(line);
    return unquote(trim(is_section ? line + 1 : mark + 1));
}

bool read_config(const char *text, const char *source, entry_list *entries, problem *why) {
    AUTO_FREE char *copy = text_printf("%s", text);
    /* Replace no-break spaces with ordinary ones, since text pasted from a web page may have
     * them. */
    for (char *at = copy; (at = strstr(at, "\xC2\xA0"));)
        at[0] = at[1] = ' ';

    char *rest = copy;
    size_t length = 0;
    for (int number = 1; rest; number++) {
        char *raw = take_line(&rest), *line = trim(raw);
        entry *last = entries->count ? &entries->items[entries->count - 1] : NULL;
        if (!*line || (last && continue_value(last, &length, line, line != raw))) continue;

        const char *key, *value = split_line(line, &key);
        if (!value)
            return fail(why, "%s: line %d: expected 'key = value' or '[section]'", source, number);
        if (entries->count == MAX_ENTRIES)
            return fail(why, "%s: more than the limit of %d keys and sections", source,
                        MAX_ENTRIES);
        AUTO_FREE char *place = text_printf("%s: line %d", source, number);
        entry_list_add(entries, key, value, place);
        length = strlen(value);
    }
    return true;
}
