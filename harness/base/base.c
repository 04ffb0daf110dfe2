#include "base/base.h"

#include <stdlib.h>

#include "platform/wait.h"

void problem_set(problem *why, const char *format, ...) {
    problem next;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(next.text, sizeof next.text, format, arguments);
    va_end(arguments);
    *why = next;
}

void say(const char *format, ...) {
    char line[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    fprintf(stderr, "qcoll: %s\n", line);
}

int refuse(const problem *why) {
    say("%s", why->text);
    return EXIT_USAGE;
}

static void *or_exit(void *memory) {
    if (memory) return memory;
    say("out of memory");
    exit(EXIT_USAGE);
}

void *allocate(size_t count, size_t size) {
    return or_exit(calloc(count ? count : 1, size));
}

void *reallocate(void *array, size_t count, size_t size) {
    return or_exit(reallocarray(array, count ? count : 1, size));
}

/* Makes room for one more item. The array doubles whenever its count reaches a power of two, so its
 * capacity need not be stored. */
void *with_room(void *array, size_t count, size_t size) {
    return count & (count - 1) ? array : reallocate(array, 2 * count, size);
}

char *text_vprintf(const char *format, va_list arguments) {
    char *text;
    return or_exit(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *text_printf(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = text_vprintf(format, arguments);
    va_end(arguments);
    return text;
}

FILE *open_text(char **text, size_t *bytes) {
    return or_exit(open_memstream(text, bytes));
}

void free_pointer_at(const void *pointer) {
    free(*(void *const *)pointer);
}

int compare_doubles(const void *a, const void *b) {
    const double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

double now_seconds(void) {
    return (double)qc_now_ns() * 1e-9;
}
