#include "platform/sysfs.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool qc_read_number(uint64_t *value, const char *key, const char *path_format, ...) {
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, path_format);
    vsnprintf(path, sizeof path, path_format, arguments);
    va_end(arguments);
    FILE *file = fopen(path, "re");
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
