#include "platform/sysfs.h"

#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

static FILE *open_formatted(const char *path_format, va_list arguments) {
    char path[PATH_MAX];
    vsnprintf(path, sizeof path, path_format, arguments);
    return fopen(path, "re");
}

FILE *qc_open_file(const char *path_format, ...) {
    va_list arguments;
    va_start(arguments, path_format);
    FILE *file = open_formatted(path_format, arguments);
    va_end(arguments);
    return file;
}

bool qc_read_number(uint64_t *value, const char *key, const char *path_format, ...) {
    va_list arguments;
    va_start(arguments, path_format);
    FILE *file = open_formatted(path_format, arguments);
    va_end(arguments);
    if (!file) return false;

    char line[256], *text = NULL, *end;
    while (!text && fgets(line, sizeof line, file))
        if (!strncmp(line, key, strlen(key))) text = line + strlen(key);
    fclose(file);
    if (!text) return false;
    const uint64_t number = strtoull(text, &end, 0);
    if (end != text) *value = number;
    return end != text;
}
