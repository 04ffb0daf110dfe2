#include <inttypes.h>
#include <stdio.h>

#include "layout/explain.h"
#include "layout/notation.h"

enum { MAX_CELLS = 65536, LISTED_ELEMENTS = 16 };

static int digits(uint64_t number) {
    return snprintf(NULL, 0, "%" PRIu64, number);
}

static void print_rule(int margin, int width, uint64_t columns) {
    printf("%*s +", margin, "");
    for (; columns; columns--)
        printf("%.*s+", width + 2, "----------------------");
    putchar('\n');
}

bool layout_show(const qc_layout *layout, qc_layout_error *error) {
    const uint64_t size = qc_layout_size(layout);
    if (size > MAX_CELLS)
        return qc_layout_fail(error, "%" PRIu64 " cells are past the limit of %d", size, MAX_CELLS);
    qc_layout first;
    qc_layout_mode(layout, 0, &first);
    const uint64_t rows = qc_layout_modes(layout) > 1 ? qc_layout_size(&first) : 1;
    const uint64_t columns = size / rows, cosize = qc_layout_cosize(layout);
    const int margin = digits(rows - 1), width = digits((cosize > columns ? cosize : columns) - 1);

    printf("%s\n%*s", qc_layout_print(layout).text, margin, "");
    for (uint64_t column = 0; column < columns; column++)
        printf("   %*" PRIu64, width, column);
    putchar('\n');
    print_rule(margin, width, columns);
    for (uint64_t row = 0; row < rows; row++) {
        printf("%*" PRIu64 " |", margin, row);
        for (uint64_t column = 0; column < columns; column++)
            printf(" %*" PRIu64 " |", width, qc_layout_eval(layout, row + column * rows));
        putchar('\n');
        print_rule(margin, width, columns);
    }
    return true;
}

void print_coordinate(const qc_coordinate *coordinate) {
    for (int i = 0; i < coordinate->modes; i++)
        printf("%c%" PRIu64, i ? ',' : '(', coordinate->at[i]);
    putchar(')');
}

static void explain_mode(const qc_layout *mode, uint64_t worker, uint64_t index) {
    printf("%s: ", qc_layout_print(mode).text);
    uint64_t weight = 1;
    for (int i = 0; i < mode->count; i++) {
        const qc_leaf *leaf = &mode->leaves[i];
        if (leaf->shape == 1) continue;
        if (weight > 1) printf(" + %" PRIu64 " * (", weight);
        printf("%" PRIu64 " / %" PRIu64 " %% %" PRIu64, worker, leaf->stride, leaf->shape);
        if (weight > 1) putchar(')');
        weight *= leaf->shape;
    }
    printf("%s %" PRIu64 "\n", weight > 1 ? " =" : "its size is 1, so", index);
}

/* Four modes are a tiled matrix multiply: a place V in the atom, and the atom's along M, N, K. */
static void explain_matrix_parts(const uint64_t *at) {
    static const struct {
        char matrix;
        int row, column;
    } parts[] = {{'C', 1, 2}, {'A', 1, 3}, {'B', 2, 3}};
    printf("2. Read as (V,M,N,K) of a tiled matrix multiply, that selects its part\n");
    for (int i = 0; i < 3; i++)
        printf("   of %c by (V,(%c,%c)) = (%" PRIu64 ",(%" PRIu64 ",%" PRIu64 "))\n",
               parts[i].matrix, "VMNK"[parts[i].row], "VMNK"[parts[i].column], at[0],
               at[parts[i].row], at[parts[i].column]);
}

static void explain_part(const qc_layout *tensor, const qc_slice *slice) {
    printf("2. Divide the tensor %s into tiles shaped like the workers:\n",
           qc_layout_print(tensor).text);
    printf("   (tile, rest) = %s\n", qc_layout_print(&slice->divided).text);
    printf("3. Fix the tile's coordinate at ");
    print_coordinate(&slice->coordinate);
    printf(", and keep the rest:\n   part = %" PRIu64 " + %s\n   elements:", slice->offset,
           qc_layout_print(&slice->part).text);
    const uint64_t size = qc_layout_size(&slice->part);
    for (uint64_t i = 0; i < size && i < LISTED_ELEMENTS; i++)
        printf(" %" PRIu64, slice->offset + qc_layout_eval(&slice->part, i));
    if (size > LISTED_ELEMENTS) printf(" ... (%" PRIu64 " in all)", size);
    putchar('\n');
}

bool layout_explain_slice(const qc_layout *workers, uint64_t worker, const qc_layout *tensor,
                          qc_layout_error *error) {
    qc_slice slice;
    const qc_coordinate *coordinate = &slice.coordinate;
    if (tensor ? !qc_layout_get_slice(workers, worker, tensor, &slice, error)
               : !qc_layout_worker_coord(workers, worker, &slice.coordinate, error))
        return false;

    printf("1. Find worker %" PRIu64 " in %s, by id / stride %% shape:\n", worker,
           qc_layout_print(workers).text);
    for (int i = 0; i < coordinate->modes; i++) {
        qc_layout mode;
        qc_layout_mode(workers, i, &mode);
        printf("   mode %d, ", i);
        explain_mode(&mode, worker, coordinate->at[i]);
    }
    printf("   coordinate = ");
    print_coordinate(coordinate);
    putchar('\n');

    if (tensor)
        explain_part(tensor, &slice);
    else if (coordinate->modes == 4)
        explain_matrix_parts(coordinate->at);
    else
        printf("2. Cut a tensor into tiles shaped like the workers: its part is the element at\n"
               "   that coordinate in every tile. --tensor LAYOUT works this out for one.\n");
    return true;
}
