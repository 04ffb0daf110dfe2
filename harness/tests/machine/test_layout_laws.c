/* Each law of the algebra, by brute force on random layouts. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "machine/layout/algebra.h"
#include "machine/layout/notation.h"
#include "platform/random.h"

#include <cmocka.h>

static problem why;

enum { TRIALS = 3000, MOST_SIZE = 256 };

static uint64_t seed;
static qc_layout a, b, r; /* the present trial's operands and result */

#define law(holds)                                                                                 \
    do {                                                                                           \
        if (!(holds))                                                                              \
            fail_msg("%s is false for %s and %s", #holds, qc_layout_print(&a).text,                \
                     qc_layout_print(&b).text);                                                    \
    } while (0)

#define at(layout, index) qc_layout_eval(layout, index)
#define size(layout) qc_layout_size(layout)

static uint64_t below(uint64_t limit) {
    return qc_random_below(&seed, limit);
}

static void random_nest(int depth, qc_layout *layout) {
    static const uint64_t shapes[] = {1, 2, 2, 2, 3, 4, 4, 5, 6, 8};
    static const uint64_t strides[] = {0, 1, 1, 2, 2, 3, 4, 5, 6, 8, 12, 16, 24};
    const uint64_t shape = shapes[below(10)];
    qc_layout_make(shape, strides[below(13)], layout);
    if (depth == 2 || below(4) < 1 + 2 * (uint64_t)depth) return;
    layout->count = 0;
    for (uint64_t modes = 1 + below(3); modes; modes--) {
        qc_layout mode;
        random_nest(depth + 1, &mode);
        assert_true(qc_layout_append(layout, &mode, &why));
    }
    assert_true(qc_layout_close(layout, &why));
}

typedef enum kind { ANY, GAPPED, COMPACT } kind;

/* GAPPED and COMPACT layouts are one-to-one and have a complement. */
static void random_layout(kind wanted, qc_layout *layout) {
    do
        random_nest(0, layout);
    while (size(layout) > MOST_SIZE);
    size_t order[QC_LAYOUT_LEAVES];
    qc_random_order(&seed, order, (size_t)layout->count);
    uint64_t stride = 1;
    for (int i = 0; wanted != ANY && i < layout->count; i++) {
        if (wanted == GAPPED && !below(3)) stride *= 2 + below(2);
        layout->leaves[order[i]].stride = stride;
        stride *= layout->leaves[order[i]].shape;
    }
}

static void draw(kind of_a, kind of_b) {
    random_layout(of_a, &a);
    random_layout(of_b, &b);
}

static kind any_kind(void) {
    return (kind)below(3);
}

static qc_layout mode_of(const qc_layout *layout, int index) {
    qc_layout mode;
    qc_layout_mode(layout, index, &mode);
    return mode;
}

/* Past its size, a layout goes on along its last leaf of more than one element. */
static uint64_t extended(const qc_layout *layout, uint64_t index) {
    int last = layout->count - 1;
    while (last && layout->leaves[last].shape == 1)
        last--;
    const qc_leaf *leaf = &layout->leaves[last];
    const uint64_t period = leaf->shape == 1 ? 0 : leaf->shape * leaf->stride;
    return at(layout, index % size(layout)) + index / size(layout) * period;
}

static bool same_function(const qc_layout *x, const qc_layout *y) {
    bool same = size(x) == size(y);
    for (uint64_t i = 0; same && i < size(x); i++)
        same = at(x, i) == at(y, i);
    return same;
}

static void text_round_trips_and_modes_add_up(void **state) {
    (void)state;
    for (int trial = 0; trial < TRIALS; trial++) {
        draw(ANY, ANY);
        law(qc_layout_parse(qc_layout_print(&a).text, &r, &why));
        law(r.count == a.count && !memcmp(r.leaves, a.leaves, (size_t)a.count * sizeof(qc_leaf)));
        uint64_t most = 0;
        for (uint64_t i = 0; i < size(&a); i++) {
            uint64_t sum = 0, rest = i;
            for (int m = 0; m < qc_layout_modes(&a); m++) {
                const qc_layout mode = mode_of(&a, m);
                sum += at(&mode, rest % size(&mode));
                rest /= size(&mode);
            }
            law(rest == 0 && sum == at(&a, i));
            most = sum > most ? sum : most;
        }
        law(qc_layout_cosize(&a) == most + 1);
    }
}

static void flat_coord_undoes_eval(void **state) {
    (void)state;
    for (int trial = 0; trial < TRIALS; trial++) {
        draw(GAPPED, ANY);
        uint64_t index = below(size(&a));
        qc_coordinate coordinate;
        law(qc_layout_flat_coord(&a, at(&a, index), &coordinate, &why));
        law(coordinate.modes == qc_layout_modes(&a));
        for (int m = 0; m < coordinate.modes; m++) {
            const qc_layout mode = mode_of(&a, m);
            law(coordinate.at[m] == index % size(&mode));
            index /= size(&mode);
        }
    }
}

static void coalesce_is_the_same_function_and_least(void **state) {
    (void)state;
    for (int trial = 0; trial < TRIALS; trial++) {
        draw(any_kind(), ANY);
        qc_layout_coalesce(&a, &r);
        law(same_function(&a, &r) && qc_layout_modes(&r) == r.count);
        for (const qc_leaf *leaf = r.leaves; leaf + 1 < r.leaves + r.count; leaf++)
            law(leaf[0].shape > 1 && leaf[1].shape > 1 &&
                leaf->shape * leaf->stride != leaf[1].stride);
    }
}

static void composition_applies_b_then_a(void **state) {
    (void)state;
    int composed = 0;
    for (int trial = 0; trial < 10 * TRIALS; trial++) {
        draw(any_kind(), any_kind());
        if (!qc_layout_composition(&a, &b, &r, &why)) continue;
        composed++;
        law(size(&r) == size(&b));
        law(!b.leaves[0].opens || qc_layout_modes(&r) == qc_layout_modes(&b));
        for (uint64_t i = 0; i < size(&b); i++)
            law(at(&r, i) == extended(&a, at(&b, i)));
    }
    assert_in_range(composed, 5 * TRIALS, 9 * TRIALS);
}

static void complement_fills_the_gaps(void **state) {
    (void)state;
    for (int trial = 0; trial < TRIALS; trial++) {
        const kind drawn = any_kind();
        draw(drawn, ANY);
        const uint64_t extent = below(1000);
        if (!qc_layout_complement(&a, extent, &r, &why)) {
            law(drawn == ANY);
            continue;
        }
        for (int i = 0; i < a.count; i++)
            if (!a.leaves[i].stride) a.leaves[i].shape = 1;
        const uint64_t total = size(&a) * size(&r);
        law(total >= extent);
        bool *hit = test_calloc(total, 1);
        for (uint64_t i = 0; i < total; i++) {
            const uint64_t offset = at(&a, i % size(&a)) + at(&r, i / size(&a));
            law(offset < total && !hit[offset]);
            hit[offset] = true;
        }
        test_free(hit);
        for (uint64_t i = 1; i < size(&r); i++)
            law(at(&r, i - 1) < at(&r, i));
    }
}

static void right_inverse_is_undone(void **state) {
    (void)state;
    for (int trial = 0; trial < TRIALS; trial++) {
        const kind drawn = any_kind();
        draw(drawn, ANY);
        qc_layout_right_inverse(&a, &r);
        law(drawn != COMPACT || size(&r) == size(&a));
        for (uint64_t i = 0; i < size(&r); i++)
            law(at(&r, i) < size(&a) && at(&a, at(&r, i)) == i);
    }
}

static void divide_gives_tiles_and_rests(void **state) {
    (void)state;
    int divided = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        draw(any_kind(), GAPPED);
        if (!qc_layout_logical_divide(&a, &b, &r, &why)) continue;
        divided++;
        qc_layout rest;
        law(qc_layout_complement(&b, size(&a), &rest, &why));
        const qc_layout tile = mode_of(&r, 0);
        law(qc_layout_modes(&r) == 2 && size(&tile) == size(&b));
        law(size(&r) == size(&b) * size(&rest));
        for (uint64_t i = 0; i < size(&r); i++)
            law(at(&r, i) == extended(&a, at(&b, i % size(&b)) + at(&rest, i / size(&b))));
    }
    assert_true(divided > TRIALS / 3);
}

static void zipped_divide_regroups_the_modes(void **state) {
    (void)state;
    int divided = 0;
    for (int trial = 0; trial < 3 * TRIALS; trial++) {
        draw(any_kind(), COMPACT);
        qc_layout plain;
        const bool done = qc_layout_by_mode(qc_layout_logical_divide, &a, &b, &plain, &why);
        law(qc_layout_zipped_divide(&a, &b, &r, &why) == done);
        if (!done) continue;
        divided++;
        const qc_layout tiles = mode_of(&r, 0), rests = mode_of(&r, 1);
        law(qc_layout_modes(&tiles) == qc_layout_modes(&b));
        law(qc_layout_modes(&rests) == qc_layout_modes(&a));
        for (int m = 0; m < qc_layout_modes(&a); m++) {
            const qc_layout whole = mode_of(&a, m), rest = mode_of(&rests, m);
            qc_layout expected = whole, found = rest;
            if (m < qc_layout_modes(&b)) {
                const qc_layout by = mode_of(&b, m), tile = mode_of(&tiles, m);
                law(qc_layout_logical_divide(&whole, &by, &expected, &why));
                law(qc_layout_pair(&tile, &rest, &found, &why));
            }
            const qc_layout unzipped = mode_of(&plain, m);
            law(same_function(&expected, &found) && same_function(&expected, &unzipped));
        }
    }
    assert_true(divided > TRIALS);
}

static void products_repeat_a_as_b_says(void **state) {
    (void)state;
    for (int trial = 0; trial < TRIALS / 3; trial++) {
        const kind drawn = below(2) ? GAPPED : COMPACT;
        draw(drawn, any_kind());
        qc_layout gaps, tiled;
        if (!qc_layout_logical_product(&a, &b, &r, &why)) {
            law(drawn != COMPACT);
            continue;
        }
        law(qc_layout_complement(&a, size(&a) * qc_layout_cosize(&b), &gaps, &why));
        law(size(&r) == size(&a) * size(&b));
        for (uint64_t i = 0; i < size(&r); i++)
            law(at(&r, i) == at(&a, i % size(&a)) + at(&gaps, at(&b, i / size(&a))));
        const qc_layout copies = mode_of(&r, 1);
        law(qc_layout_tiled_product(&a, &b, &tiled, &why) && same_function(&r, &tiled));
        law(qc_layout_modes(&tiled) == 1 + qc_layout_modes(&copies));
    }
}

static void slices_share_out_every_element_once(void **state) {
    (void)state;
    for (int trial = 0; trial < TRIALS / 10; trial++) {
        draw(COMPACT, ANY);
        uint64_t elements = 1;
        b.count = qc_layout_modes(&a);
        for (int m = b.count - 1; m >= 0; m--) {
            const qc_layout mode = mode_of(&a, m);
            b.leaves[m] = (qc_leaf){size(&mode) * (1 + below(3)), elements, 0, 0};
            elements *= b.leaves[m].shape;
        }
        law(qc_layout_close(&b, &why));
        bool *owned = test_calloc(elements, 1);
        qc_slice slice;
        for (uint64_t worker = 0; worker < size(&a); worker++) {
            law(qc_layout_get_slice(&a, worker, &b, &slice, &why));
            law(size(&slice.part) * size(&a) == elements);
            for (uint64_t i = 0; i < size(&slice.part); i++) {
                const uint64_t element = slice.offset + at(&slice.part, i);
                law(element < elements && !owned[element]);
                owned[element] = true;
            }
        }
        law(!qc_layout_get_slice(&a, size(&a), &b, &slice, &why));
        test_free(owned);
    }
}

/* With numbers near 2^64, a result is either refused or right in 128-bit arithmetic. */
static void overflow_is_never_silent(void **state) {
    (void)state;
    int refused = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        uint64_t numbers[4];
        for (int i = 0; i < 4; i++)
            numbers[i] = 2 + (qc_random_next(&seed) >> 20 >> below(44));
        qc_layout_make(numbers[0], numbers[1], &a);
        qc_layout_make(numbers[2], numbers[3], &b);
        if (!qc_layout_check(&a, &why) || !qc_layout_check(&b, &why)) continue;
        const __uint128_t last = (__uint128_t)at(&b, size(&b) - 1) * numbers[1];
        const bool composed = qc_layout_composition(&a, &b, &r, &why);
        law(composed == (last < UINT64_MAX));
        law(!composed || at(&r, size(&r) - 1) == last);
        refused += !composed;
    }
    assert_true(refused > 100);
}

static int reseed(void **state) {
    (void)state;
    seed = 1;
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(text_round_trips_and_modes_add_up, reseed),
        cmocka_unit_test_setup(flat_coord_undoes_eval, reseed),
        cmocka_unit_test_setup(coalesce_is_the_same_function_and_least, reseed),
        cmocka_unit_test_setup(composition_applies_b_then_a, reseed),
        cmocka_unit_test_setup(complement_fills_the_gaps, reseed),
        cmocka_unit_test_setup(right_inverse_is_undone, reseed),
        cmocka_unit_test_setup(divide_gives_tiles_and_rests, reseed),
        cmocka_unit_test_setup(zipped_divide_regroups_the_modes, reseed),
        cmocka_unit_test_setup(products_repeat_a_as_b_says, reseed),
        cmocka_unit_test_setup(slices_share_out_every_element_once, reseed),
        cmocka_unit_test_setup(overflow_is_never_silent, reseed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
