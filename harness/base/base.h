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

/* Holds why a function returned false or NULL, in a sentence that names the file, line or flag. */
typedef struct problem {
    char text[1024];
} problem;

/* Sets the problem's text. An argument may be the old text, as in
 * `problem_set(why, "%s: %s", path, why->text)`. */
PRINTF_LIKE(2) void problem_set(problem *why, const char *format, ...);

/* Sets the problem's text and evaluates to false, as in `return fail(why, "...")`. */
#define fail(why, ...) (problem_set(why, __VA_ARGS__), false)

/* Prints "qcoll: ..." and a newline to stderr. */
PRINTF_LIKE(1) void say(const char *format, ...);

/* Prints the problem to stderr and returns EXIT_USAGE. */
int refuse(const problem *why);

/* The allocators below end the program when memory runs out, so use them for bookkeeping and not
 * for tensors. allocate() zeroes its memory. */
__attribute__((returns_nonnull)) void *allocate(size_t count, size_t size);
__attribute__((returns_nonnull)) void *reallocate(void *array, size_t count, size_t size);
__attribute__((returns_nonnull)) PRINTF_LIKE(1) char *text_printf(const char *format, ...);
__attribute__((format(printf, 1, 0))) char *text_vprintf(const char *format, va_list arguments);

/* Opens a stream that writes to memory. Closing it sets `*text`, which the caller frees. */
__attribute__((returns_nonnull)) FILE *open_text(char **text, size_t *bytes);

/* Frees a local pointer, which may be NULL, when it goes out of scope. */
#define AUTO_FREE __attribute__((cleanup(free_pointer_at)))
void free_pointer_at(const void *pointer);

/* Grows an array by one item and evaluates to that item: APPEND(items, count) = value. The array
 * must start as NULL, and only APPEND may resize it. */
#define APPEND(items, count)                                                                       \
    (*((items) = with_room(items, count, sizeof(__typeof__(*(items)))), &(items)[(count)++]))
__attribute__((returns_nonnull)) void *with_room(void *array, size_t count, size_t size);

/* Points `item` at each item of an array in turn. `count` is tested first because an empty array
 * may be NULL, and C forbids arithmetic on NULL. */
#define FOR_EACH(item, items, count) /* NOLINTNEXTLINE(bugprone-macro-parentheses) */              \
    for (__typeof__(&*(items)) item = (items); (count) && item < (items) + (count); item++)

/* Orders doubles from the least up, for qsort(). */
int compare_doubles(const void *a, const void *b);

/* Returns the time on a monotonic clock. */
double now_seconds(void);

#endif
