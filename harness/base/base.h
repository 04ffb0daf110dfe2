/* Exit statuses, errors and allocation for the whole harness. */
#ifndef HARNESS_BASE_BASE_H
#define HARNESS_BASE_BASE_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))

enum { EXIT_FINE = 0, EXIT_FINDING = 1, EXIT_USAGE = 2, EXIT_INTERRUPTED = 130 };

/* Why a function returned false or NULL: a sentence that names the file, line or flag. */
typedef struct problem {
    char text[1024];
} problem;

/* The arguments may include the problem's own text, to put a place in front of it. */
PRINTF_LIKE(2) void problem_set(problem *why, const char *format, ...);

/* Sets the problem and is false. */
#define fail(why, ...) (problem_set(why, __VA_ARGS__), false)

/* Prints "qcoll: ..." and a newline to stderr. */
PRINTF_LIKE(1) void say(const char *format, ...);

/* Says the problem and returns EXIT_USAGE. */
int refuse(const problem *why);

/* For bookkeeping, not for tensors: these end the program when memory runs out. */
__attribute__((returns_nonnull)) void *allocate(size_t count, size_t size); /* zeroed */
__attribute__((returns_nonnull)) void *reallocate(void *array, size_t count, size_t size);
__attribute__((returns_nonnull)) PRINTF_LIKE(1) char *text_printf(const char *format, ...);
__attribute__((format(printf, 1, 0))) char *text_vprintf(const char *format, va_list arguments);

/* Frees a local pointer, which may be NULL, when it goes out of scope. */
#define AUTO_FREE __attribute__((cleanup(free_pointer_at)))
void free_pointer_at(const void *pointer);

/* Adds an item to an array that started as NULL and grows only this way, and is that item. */
#define APPEND(items, count)                                                                       \
    (*((items) = with_room(items, count, sizeof(__typeof__(*(items)))), &(items)[(count)++]))
__attribute__((returns_nonnull)) void *with_room(void *array, size_t count, size_t size);

/* Points `item` at each of an array's items in turn. An empty array may be NULL, to which C lets
 * nothing be added. */
#define FOR_EACH(item, items, count) /* NOLINTNEXTLINE(bugprone-macro-parentheses) */              \
    for (__typeof__(&*(items)) item = (items); (count) && item < (items) + (count); item++)

/* A monotonic clock. */
double now_seconds(void);

#endif
