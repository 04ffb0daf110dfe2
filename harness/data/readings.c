/* Works out which elements each stored scale applies to, from the shapes of the scales and of the
 * tensor of codes, x. Files do not record this. Each layout that fits the shapes is called a
 * reading. If there are several, the user must choose one with --scales-per. */
#include "data/tiling.h"

#include <string.h>

#include "base/words.h"
#include "format/format.h"
#include "platform/sizes.h"

enum {
    LEAST_KNOWN_GROUP = 16, /* the smallest group in common use, that of NVIDIA's NVFP4 */
    MAX_READINGS = 2 * MAX_DIMENSIONS + 8,
};

typedef struct reading {
    tiling tiles;
    /* False for a layout that padded or transposed scales could fit by accident. Such a layout is
     * used only if --scales-per names it, but it still counts when deciding whether several fit. */
    bool is_usual;
} reading;

/* All readings of the scales: the different ways in which their shape can be laid over x. */
typedef struct readings {
    const tensor_shape *x, *scales;
    reading items[MAX_READINGS];
    size_t count;
} readings;

bool has_rows_of(const tensor_shape *x, const tensor_shape *scales, int tail) {
    tensor_shape head = *scales, rows = *x;
    head.dimensions -= tail;
    rows.dimensions -= rows.dimensions > 0;
    return head.dimensions >= 0 &&
           (shape_equals(&head, &rows) || (head.dimensions == 1 && head.sizes[0] == shape_rows(x)));
}

/* Returns whether the scales' shape is (rows), (rows, k) or (rows, k/2, 2), where x has that many
 * rows and each row has k scales. */
static bool follows_rows(const tensor_shape *x, const tensor_shape *scales) {
    return has_rows_of(x, scales, 0) || has_rows_of(x, scales, 1) ||
           (shape_columns(scales) == 2 && has_rows_of(x, scales, 2));
}

/* Returns whether the scales are a plain list, whose shape says nothing about their layout. Shape
 * (n) is a list. So is (n, 1), unless x has n rows. */
static bool is_list(const tensor_shape *x, const tensor_shape *scales) {
    return scales->dimensions <= 1 ||
           (scales->dimensions == 2 && scales->sizes[1] == 1 && !has_rows_of(x, scales, 1));
}

/* Returns the smallest group size, a power of two, that covers `length` with at most `parts`
 * groups. */
static size_t group_for(size_t length, size_t parts) {
    size_t group = 1;
    while (qc_divide_up(length, group) > parts)
        group *= 2;
    return group;
}

static tiling parts_of_rows(const tensor_shape *x, size_t width) {
    return tiling_of(x, (tensor_shape){1, {width}});
}

static tiling by_column(const tensor_shape *x) {
    return tiling_along(x, x->dimensions ? x->dimensions - 1 : 0);
}

static tiling flat_groups(const tensor_shape *x, const tensor_shape *scales) {
    return flat_tiling(x, group_for(shape_elements(x), qc_max(shape_elements(scales), 1)));
}

/* Adds `tiles` to the candidate layouts, if it is new and has exactly one tile per scale. */
static void add(readings *found, tiling tiles, bool is_usual) {
    const tensor_shape counts = tile_counts(&tiles);
    if (shape_elements(&counts) != shape_elements(found->scales)) return;
    FOR_EACH (r, found->items, found->count) {
        if (!tilings_agree(&r->tiles, &tiles)) continue;
        r->is_usual |= is_usual;
        return;
    }
    found->items[found->count++] = (reading){tiles, is_usual};
}

/* Adds the ways to read the scales as one per row, or as one per group within each row. */
static void add_rows(readings *found) {
    const tensor_shape *x = found->x, *scales = found->scales;
    const size_t columns = shape_columns(x), parts = shape_elements(scales) / shape_rows(x);
    if (!parts) return;
    if (!follows_rows(x, scales) && !(is_list(x, scales) && columns / parts >= LEAST_KNOWN_GROUP))
        return;
    const size_t widths[] = {group_for(columns, parts), columns % parts ? 0 : columns / parts};
    for (size_t i = 0; i < COUNT_OF(widths) && widths[i]; i++)
        add(found, parts_of_rows(x, widths[i]), parts == 1 || widths[i] % QC_MIN_GROUP == 0);
}

static void add_flat(readings *found) {
    if (!is_list(found->x, found->scales)) return;
    const tiling flat = flat_groups(found->x, found->scales);
    const size_t group = shape_columns(&flat.tile);
    const bool is_usual = group >= QC_MIN_GROUP && group <= QC_MAX_GROUP;
    if (is_usual || (group >= LEAST_KNOWN_GROUP && shape_elements(found->x) % group == 0))
        add(found, flat, is_usual);
}

/* Adds the candidate layouts with one scale per square block of the last two dimensions, such as
 * the 128 x 128 of FP8 checkpoints. */
static void add_blocks(readings *found) {
    const tensor_shape *x = found->x, *scales = found->scales;
    if (x->dimensions < 2) return;
    const bool may_be_transposed = scales->dimensions == 2 && scales->sizes[1] == x->sizes[0];
    for (size_t side = QC_MIN_GROUP; side <= QC_MAX_GROUP; side *= 2) {
        const tiling blocks = tiling_of(x, (tensor_shape){2, {side, side}});
        const tensor_shape counts = tile_counts(&blocks);
        if (shape_equals(&counts, scales)) add(found, blocks, !may_be_transposed);
    }
}

/* Adds the candidate layout in which the scales are broadcast over x, as NumPy would do it. */
static void add_broadcast(readings *found, const tensor_shape *scales) {
    const tensor_shape *x = found->x;
    const int missing = x->dimensions - scales->dimensions;
    if (missing < 0) return;
    tiling broadcast = {*x, *x};
    for (int i = missing; i < x->dimensions; i++)
        if (scales->sizes[i - missing] == x->sizes[i]) broadcast.tile.sizes[i] = 1;
    add(found, broadcast, true);
}

/* Adds three kinds of candidate layout. The scales may lie along one dimension of x, or be
 * broadcast over x. Or they may lack one dimension of x, as when x is (a, b, c) and the scales are
 * (a, c). */
static void add_broadcasts(readings *found) {
    const tensor_shape *x = found->x, *scales = found->scales;
    if (shape_rows(scales) == 1) add(found, by_column(x), true);
    for (int i = 0; scales->dimensions == 1 && i < x->dimensions; i++)
        add(found, tiling_along(x, i), true);
    add_broadcast(found, scales);
    for (int reduced = 0; scales->dimensions == x->dimensions - 1 && reduced < x->dimensions;
         reduced++) {
        tensor_shape kept = {x->dimensions, {0}};
        for (int i = 0; i < x->dimensions; i++)
            kept.sizes[i] = i == reduced ? 1 : scales->sizes[i - (i > reduced)];
        add_broadcast(found, &kept);
    }
}

static void find_readings(readings *found) {
    const tensor_shape *x = found->x;
    if (shape_elements(found->scales) == 1) {
        add(found, flat_tiling(x, shape_elements(x)), true);
        return;
    }
    /* qcoll itself saves codes as one row with a list of scales, so that layout wins if it fits. */
    if (shape_rows(x) == 1) add_flat(found);
    if (found->count) return;
    add_rows(found);
    add_flat(found);
    add_blocks(found);
    add_broadcasts(found);
}

/* Drops the candidates that fail the test, unless all do. Returns whether any passed. */
static bool narrow(readings *found, bool (*passes)(const tiling *, size_t), size_t group) {
    size_t kept = 0;
    for (size_t i = 0; i < found->count; i++)
        if (passes(&found->items[i].tiles, group)) found->items[kept++] = found->items[i];
    if (kept) found->count = kept;
    return kept;
}

static bool tiles_are_wider_than(const tiling *t, size_t group) {
    return shape_columns(&t->tile) > group;
}

/* ---- The values of --scales-per ---- */

static bool parse_tile(const char *text, tensor_shape *tile) {
    AUTO_FREE char *copy = text_printf("%s", text);
    *tile = (tensor_shape){0};
    for (char *rest = copy; rest;) {
        int64_t size;
        if (tile->dimensions == MAX_DIMENSIONS || !parse_count(trim(strsep(&rest, "xX")), &size) ||
            !size)
            return false;
        tile->sizes[tile->dimensions++] = (size_t)size;
    }
    return true;
}

static bool parse_reading(const readings *found, const char *text, tiling *named, problem *why) {
    const tensor_shape *x = found->x;
    tensor_shape tile;
    if (same_word(text, "row"))
        *named = parts_of_rows(x, shape_columns(x));
    else if (same_word(text, "column"))
        *named = by_column(x);
    else if (same_word(text, "flat"))
        *named = flat_groups(x, found->scales);
    else if (parse_tile(text, &tile))
        *named = tiling_of(x, tile);
    else
        return fail(why,
                    "--scales-per: '%.60s' is not row, column, flat or a tile such as 1x128 or "
                    "128x128",
                    text);
    return true;
}

/* Appends a line that gives the --scales-per value for a tiling, and explains it. */
static void describe(char **text, const tensor_shape *x, const tiling *t) {
    const size_t columns = shape_columns(x), width = shape_columns(&t->tile);
    const tiling column = by_column(x);
    text_append(text, "\n  --scales-per ");
    if (t->whole.dimensions != x->dimensions) {
        text_append(text, "flat: one for each %zu consecutive elements, across rows", width);
    } else if (shape_equals(&t->tile, &column.tile)) {
        text_append(text, "column: one for each column, the last dimension");
    } else if (shape_rows(&t->tile) > 1) {
        for (int i = 0; i < x->dimensions; i++)
            text_append(text, "%s%zu", i ? "x" : "", t->tile.sizes[i]);
        text_append(text, ": one for each tile of that shape");
    } else if (width == columns) {
        text_append(text, "row: one for each row");
    } else {
        text_append(text, "1x%zu: one for each %zu elements of a row", width, width);
        if (columns % width) text_append(text, ", and one for its last %zu", columns % width);
    }
}

static bool refuse_with_readings(const readings *found, const char *verdict, problem *why) {
    AUTO_FREE char *list = text_printf("%s", "");
    for (size_t i = 0; i < found->count; i++)
        describe(&list, found->x, &found->items[i].tiles);
    return fail(why, "scales of shape %s %s%s", show_shape(found->scales).text, verdict, list);
}

static tensor_shape without_ones(const tensor_shape *shape) {
    tensor_shape kept = {0};
    for (int i = 0; i < shape->dimensions; i++)
        if (shape->sizes[i] != 1) kept.sizes[kept.dimensions++] = shape->sizes[i];
    return kept;
}

/* Checks that the layout given by --scales-per fits the scales' shape. Their count alone is not
 * enough, since transposed scales have the right count too. */
static bool named_reading_fits(const readings *found, const char *text, const tiling *named,
                               problem *why) {
    const tensor_shape counts = tile_counts(named), *scales = found->scales;
    const tensor_shape needed = without_ones(&counts), given = without_ones(scales);
    if (shape_elements(&counts) == shape_elements(scales) &&
        (given.dimensions <= 1 || shape_equals(&needed, &given) || follows_rows(&counts, scales)))
        return true;
    AUTO_FREE char *verdict = text_printf("do not fit --scales-per %.60s, for which x of shape %s "
                                          "needs %s%s",
                                          text, show_shape(found->x).text, show_shape(&counts).text,
                                          found->count ? ". They fit:" : "");
    return refuse_with_readings(found, verdict, why);
}

bool choose_reading(const tensor_shape *x, const tensor_shape *scales, const char *scales_per,
                    uint32_t group, tiling *chosen, problem *why) {
    readings found = {.x = x, .scales = scales};
    find_readings(&found);
    if (scales_per)
        return parse_reading(&found, scales_per, chosen, why) &&
               named_reading_fits(&found, scales_per, chosen, why);

    /* Prefer layouts with one scale per --group elements. If there is none, prefer layouts in which
     * a scale covers more than --group elements of a row, which excludes one scale per column. */
    if (group && !narrow(&found, tiles_are_groups_of, group))
        narrow(&found, tiles_are_wider_than, group);
    if (found.count == 1 && found.items[0].is_usual) {
        *chosen = found.items[0].tiles;
        return true;
    }
    if (!found.count)
        return fail(
            why,
            "scales of shape %s do not fit x of shape %s by row, column, group or square "
            "block. Are they transposed or padded? For other tiles, give their shape, as in "
            "--scales-per 128x64",
            show_shape(scales).text, show_shape(x).text);
    AUTO_FREE char *verdict = text_printf(
        "fit x of shape %s %s:", show_shape(x).text,
        found.count > 1 ? "in more than one way. Say which"
                        : "in an unusual way. Unless they are transposed or padded, give");
    return refuse_with_readings(&found, verdict, why);
}
