#include "machine/layout/notation.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

typedef struct reader {
    const char *text;
    size_t at;
    problem *why;
    size_t column; /* the column of a syntax error, counted from 1; 0 if there is none */
} reader;

/* Puts the current column in front of the error message in r->why, and returns false. */
static bool stop(reader *r) {
    r->column = r->at + 1;
    return fail(r->why, "column %zu: %s", r->column, r->why->text);
}

#define syntax_error(r, ...) (problem_set((r)->why, __VA_ARGS__), stop(r))

static char peek(reader *r) {
    r->at += strspn(r->text + r->at, " \t\r\n");
    return r->text[r->at];
}

static bool accept(reader *r, char wanted) {
    if (peek(r) != wanted) return false;
    r->at++;
    return true;
}

static bool read_number(reader *r, uint64_t *value) {
    accept(r, '_');
    const char *digits = r->text + r->at;
    const size_t length = strspn(digits, "0123456789");
    if (*digits == '-') return syntax_error(r, "numbers cannot be negative");
    if (!length) return syntax_error(r, "expected a number");
    *value = 0;
    for (size_t i = 0; i < length; i++)
        if (__builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, digits[i] - '0', value))
            return syntax_error(r, "the number overflows 64 bits");
    r->at += length;
    return true;
}

static bool read_shape(reader *r, qc_layout *layout) {
    layout->count = 0;
    for (int depth = 0;;) {
        if (layout->count == QC_LAYOUT_LEAVES)
            return syntax_error(r, "more than %d leaves", QC_LAYOUT_LEAVES);
        qc_leaf *leaf = &layout->leaves[layout->count++];
        *leaf = (qc_leaf){0};
        for (; peek(r) == '('; r->at++, leaf->opens++)
            if (++depth > QC_LAYOUT_DEPTH)
                return syntax_error(r, "nested more than %d deep", QC_LAYOUT_DEPTH);
        const size_t number_at = r->at;
        if (!read_number(r, &leaf->shape)) return false;
        if (!leaf->shape) {
            r->at = number_at;
            return syntax_error(r, "a shape must be at least 1");
        }
        for (; depth && accept(r, ')'); depth--)
            leaf->closes++;
        if (!depth) return true;
        if (!accept(r, ',')) return syntax_error(r, "expected ',' or ')'");
    }
}

static bool expect_as_in_shape(reader *r, char wanted, int times) {
    for (; times; times--)
        if (!accept(r, wanted)) return syntax_error(r, "expected '%c', as in the shape", wanted);
    return true;
}

static bool read_layout(reader *r, qc_layout *layout) {
    if (!read_shape(r, layout)) return false;
    if (!accept(r, ':')) return syntax_error(r, "expected ':' and the strides");
    for (int i = 0; i < layout->count; i++) {
        qc_leaf *leaf = &layout->leaves[i];
        if (!expect_as_in_shape(r, ',', i > 0) || !expect_as_in_shape(r, '(', leaf->opens) ||
            !read_number(r, &leaf->stride) || !expect_as_in_shape(r, ')', leaf->closes))
            return false;
    }
    return qc_layout_check(layout, r->why);
}

static bool read_end(reader *r) {
    return !peek(r) || syntax_error(r, "expected the end");
}

static bool read_tiler(reader *r, qc_layout *tiler) {
    if (!accept(r, '<')) return syntax_error(r, "expected '<'");
    tiler->count = 0;
    do {
        qc_layout mode;
        if (!read_layout(r, &mode) || !qc_layout_append(tiler, &mode, r->why)) return false;
    } while (accept(r, ','));
    if (!accept(r, '>')) return syntax_error(r, "expected ',' or '>'");
    return read_end(r) && qc_layout_close(tiler, r->why);
}

bool qc_layout_parse(const char *text, qc_layout *result, problem *why) {
    reader r = {.text = text, .why = why};
    return read_layout(&r, result) && read_end(&r);
}

bool qc_layout_parse_argument(const char *text, bool is_tiler, qc_layout *result, problem *why) {
    enum { BEFORE = 60, SHOWN = 90 };
    reader r = {.text = text, .why = why};
    if (is_tiler ? read_tiler(&r, result) : read_layout(&r, result) && read_end(&r)) return true;
    if (!r.column) return fail(why, "%.*s: %s", SHOWN, text, why->text);
    const size_t skipped = r.column > BEFORE ? r.column - BEFORE : 0;
    return fail(why, "%s\n  %.*s\n  %*s", why->text, SHOWN, text + skipped,
                (int)(r.column - skipped), "^");
}

qc_layout_text qc_layout_print(const qc_layout *layout) {
    _Static_assert(QC_LAYOUT_DEPTH == 16, "the two runs of parentheses below");
    qc_layout_text out;
    size_t used = 0;
    for (int strides = 0; strides < 2; strides++)
        for (int i = 0; i < layout->count; i++) {
            const qc_leaf *leaf = &layout->leaves[i];
            const char *separator = i ? "," : strides ? ":" : "";
            used += (size_t)snprintf(out.text + used, sizeof out.text - used,
                                     "%s%.*s%" PRIu64 "%.*s", separator, leaf->opens,
                                     "((((((((((((((((", strides ? leaf->stride : leaf->shape,
                                     leaf->closes, "))))))))))))))))");
        }
    return out;
}
