/* Splits a record, the file that a job writes under QCOLL_RECORD, into sections. A section lists
 * one communicator's calls, from a "communicator" line to an "end" line. */
#include "cases/workload/sections.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/json.h"
#include "base/words.h"
#include "collective/record.h"
#include "tuning/profile_text.h"

typedef struct splitter {
    record_sections *found;
    record_section open; /* the section being read, whose `end` has not come yet */
    json_object *by_id;  /* maps a section's id to its index in `found` */
    bool has_version;
} splitter;

static void clear_section(record_section *section) {
    for (size_t i = 0; i < section->count; i++)
        free(section->lines[i].text);
    free(section->lines);
    free(section->id);
    *section = (record_section){0};
}

static void drop_open_section(splitter *s) {
    s->found->cut_short += s->open.count > 0;
    clear_section(&s->open);
}

static char *id_in(const char *line) {
    for (const char *at = line; (at = strpbrk(at, " \t")); at++)
        if (!strncasecmp(at + 1, "id=", 3))
            return text_printf("%.*s", (int)strcspn(at + 4, " \t"), at + 4);
    return NULL;
}

static void close_section(splitter *s) {
    record_sections *found = s->found;
    const char *id = s->open.id = id_in(s->open.lines->text);
    json_object *earlier = id ? member(s->by_id, id) : NULL;
    if (earlier) clear_section(&found->items[json_object_get_int64(earlier)]);
    if (id) put_count(s->by_id, id, found->count);
    APPEND(found->items, found->count) = s->open;
    s->open = (record_section){0};
}

static bool check_version(const char *text, problem *why) {
    int64_t version;
    if (!text || !parse_count(text, &version) || !version)
        return fail(why,
                    "this is not a record from QCOLL_RECORD, which starts with 'qcoll-record'");
    return version <= QC_RECORD_VERSION || fail(why, "version %.20s is from a newer qcoll", text);
}

static bool take_line(splitter *s, char *line, size_t number, problem *why) {
    /* Records may be joined with cat, so the version line can appear more than once. */
    const char *version = qc_after_word(line, "qcoll-record");
    if (version || qc_after_word(line, "communicator")) drop_open_section(s);
    if (version || !s->has_version) return s->has_version = check_version(version, why);

    /* A section's first line starts with "communicator". Check only the "c", since the job may have
     * been killed in the middle of the word. */
    const bool ends = same_word(line, "end");
    if (!s->open.lines && (ends || tolower((unsigned char)*line) != 'c'))
        return fail(why, "expected 'communicator'");
    if (ends)
        close_section(s);
    else
        APPEND(s->open.lines, s->open.count) = (record_line){text_printf("%s", line), number};
    return true;
}

/* If a job is killed in mid-line, the next job appends its first line to that unfinished line.
 * Returns the offset in `line` at which such appended text starts, or the line's length if there is
 * none. */
static size_t bytes_before_next_start(const char *line) {
    static const char *const starts[] = {"communicator id=", "qcoll-record "};
    size_t at = 1;
    for (; line[at]; at++)
        for (size_t i = 0; i < COUNT_OF(starts); i++)
            if (!strncmp(line + at, starts[i], strlen(starts[i]))) return at;
    return at;
}

static bool take_lines(splitter *s, qc_lines *lines, problem *why) {
    for (const char *rest; (rest = qc_next_line(lines));) {
        for (size_t bytes; *rest; rest += bytes) {
            bytes = bytes_before_next_start(rest);
            AUTO_FREE char *line = memcpy(allocate(bytes + 1, 1), rest, bytes);
            if (*trim(line) && !take_line(s, trim(line), lines->number, why)) return false;
        }
    }
    return true;
}

bool record_sections_read(const char *path, record_sections *found, problem *why) {
    *found = (record_sections){0};
    /* Accept twice QC_RECORD_MAX_BYTES. The library stops recording at that limit, but its last
     * write may go past it. */
    AUTO_FREE char *text = read_text_file(path, 2 * (size_t)QC_RECORD_MAX_BYTES, NULL, why);
    if (!text) return false;

    splitter s = {found, .by_id = json_object_new_object()};
    qc_lines lines = qc_lines_of(text);
    const bool done = take_lines(&s, &lines, why);
    drop_open_section(&s);
    json_object_put(s.by_id);
    return done || fail(why, "%s:%zu: %s", path, lines.number, why->text);
}

void record_sections_free(record_sections *found) {
    for (size_t i = 0; i < found->count; i++)
        clear_section(&found->items[i]);
    free(found->items);
}
