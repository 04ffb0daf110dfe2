#include "base/quoting.h"

#include <stdio.h>
#include <string.h>

#include "base/base.h"

/* Returns the length in bytes of the UTF-8 character at `text`, or 0 if it is not well formed. */
static size_t character_bytes(const unsigned char *text) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    if (*text < 0x80) return 1;
    if (*text < 0xC0 || *text > 0xF4) return 0;
    const size_t bytes = *text < 0xE0 ? 2 : *text < 0xF0 ? 3 : 4;
    uint32_t point = *text & 0x7FU >> bytes;
    for (size_t i = 1; i < bytes; i++) {
        if (text[i] >> 6 != 2) return 0;
        point = point << 6 | (text[i] & 0x3F);
    }
    return point < smallest[bytes] || point > 0x10FFFF || point >> 11 == 0x1B ? 0 : bytes;
}

static bool is_control(const unsigned char *text) {
    return *text < ' ' || *text == 0x7F || (*text == 0xC2 && text[1] < 0xA0);
}

/* Returns a copy of `text` with `escape` in front of each character that is in `special`. Invalid
 * bytes become \xNN, and with `hide_controls` so do control characters. */
static char *escaped(const char *text, bool hide_controls, const char *special, char escape) {
    char *result = allocate(strlen(text) + 1, 4), *out = result;
    for (const unsigned char *in = (const unsigned char *)text; *in;) {
        const size_t bytes = character_bytes(in);
        if (!bytes || (hide_controls && is_control(in))) {
            out += snprintf(out, 5, "\\x%02x", *in++);
            continue;
        }
        if (strchr(special, *in)) *out++ = escape;
        out = mempcpy(out, in, bytes);
        in += bytes;
    }
    return result;
}

void replace_invalid_utf8(char *text) {
    for (; *text; text += character_bytes((unsigned char *)text))
        if (!character_bytes((unsigned char *)text)) *text = '?';
}

char *valid_utf8(const char *text) {
    return escaped(text, false, "", 0);
}

char *quoted_for_terminal(const char *text) {
    return escaped(text, true, "", 0);
}

char *quoted_for_markdown(const char *text) {
    return escaped(text, true, "\\`*_[]<>|&~$@#", '\\');
}

char *quoted_for_csv(const char *text) {
    AUTO_FREE char *field = escaped(text, false, "\"", '"');
    const char first = text[strspn(text, " \t\r\n")];
    return text_printf("\"%s%s\"", first && strchr("=+-@", first) ? "'" : "", field);
}

char *quoted_for_shell(const char *text) {
    AUTO_FREE char *shown = quoted_for_terminal(text);
    if (*shown && !shown[strspn(shown, "abcdefghijklmnopqrstuvwxyzKMG0123456789_-.,/")])
        return text_printf("%s", shown);
    char *word = text_printf("'");
    for (char *rest = shown; rest;) {
        const char *part = strsep(&rest, "'");
        text_append(&word, "%s'%s", part, rest ? "\\''" : "");
    }
    return word;
}

char *listed_for_terminal(const text_list *names) {
    enum { MOST_NAMES = 5 };
    char *text = text_printf("%s", "");
    for (size_t i = 0; i < names->count && i < MOST_NAMES; i++) {
        AUTO_FREE char *name = quoted_for_terminal(names->items[i]);
        text_append(&text, "\n  %s", name);
    }
    if (names->count > MOST_NAMES)
        text_append(&text, "\n  and %zu more", names->count - MOST_NAMES);
    return text;
}
