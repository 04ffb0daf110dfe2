#include "base/file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"

bool skip_byte_order_mark(const char *start, size_t *bytes, problem *why) {
    *bytes = strncmp(start, "\xEF\xBB\xBF", 3) ? 0 : 3;
    return (strncmp(start, "\xFF\xFE", 2) != 0 && strncmp(start, "\xFE\xFF", 2) != 0) ||
           fail(why, "this is UTF-16; save it as UTF-8");
}

char *read_text_file(const char *path, size_t limit_bytes, size_t *bytes, problem *why) {
    FILE *file = fopen(path, "rbe");
    if (!file) {
        problem_set(why, "%s: %s", path, strerror(errno));
        return NULL;
    }
    char *text = NULL;
    size_t size = 0, capacity = 0;
    while (size == capacity && size <= limit_bytes) {
        capacity = capacity ? 2 * capacity : 1 << 16;
        if (capacity > limit_bytes) capacity = limit_bytes + 1;
        text = reallocate(text, capacity + 1, 1);
        size += fread(text + size, 1, capacity - size, file);
    }
    const int error = ferror(file) ? errno : 0;
    fclose(file);
    text[size] = '\0';

    size_t mark;
    if (error) {
        problem_set(why, "%s: %s", path, strerror(error));
    } else if (size > limit_bytes) {
        problem_set(why, "%s: larger than the limit of %s", path,
                    show_bytes((double)limit_bytes).text);
    } else if (!skip_byte_order_mark(text, &mark, why)) {
        problem_set(why, "%s: %s", path, why->text);
    } else if (!bytes && strlen(text) != size) {
        problem_set(why, "%s: this is not a text file", path);
    } else {
        if (bytes) *bytes = size - mark;
        return memmove(text, text + mark, size - mark + 1);
    }
    free(text);
    return NULL;
}

char *beside_program(const char *relative) {
    AUTO_FREE char *folder = realpath("/proc/self/exe", NULL);
    if (!folder) return NULL;
    *strrchr(folder, '/') = '\0';
    AUTO_FREE char *path = text_printf("%s/%s", relative[0] == '/' ? "" : folder, relative);
    return realpath(path, NULL);
}
