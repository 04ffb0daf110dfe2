#include "results/rack.h"

#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "results/best.h"

/* `column` has a log time for each host, `stride` items apart. Subtracts their median from each.
 * Also adds the variance among the hosts to each time's variance, since even healthy hosts
 * differ. */
static void subtract_median(estimate *column, size_t hosts, size_t stride) {
    AUTO_FREE double *values = allocate(hosts, sizeof *values);
    size_t count = 0;
    for (size_t host = 0; host < hosts; host++)
        if (!isnan(column[host * stride].value)) values[count++] = column[host * stride].value;
    const estimate median = {count < LEAST_RUNS ? NAN : median_of(values, count),
                             robust_variance(values, count), (double)count - 1};
    for (size_t host = 0; host < hosts; host++)
        column[host * stride] = difference(column[host * stride], median);
}

/* `table` holds log times, at index host * columns + column. Subtracts each column's median, and
 * returns an array that says for each entry whether the host is slower. The p-values are corrected
 * for the number of entries, so that a thousand hosts raise no more false alarms than three. */
static lag *judge(estimate *table, size_t hosts, size_t columns) {
    for (size_t column = 0; column < columns; column++)
        subtract_median(table + column, hosts, columns);
    const size_t count = hosts * columns;
    AUTO_FREE double *p_values = allocate(count, sizeof *p_values);
    for (size_t i = 0; i < count; i++)
        p_values[i] = table[i].value > TIE_MARGIN ? p_value(table[i]) : 1;
    correct_p_values(p_values, count);
    lag *lags = allocate(count, sizeof *lags);
    for (size_t i = 0; i < count; i++)
        lags[i] = (lag){table[i].value, p_values[i] < COMPARISON_ALPHA};
    return lags;
}

static void find_ops(rack *judged, const text_list *names) {
    judged->op_of = allocate(names->count, sizeof *judged->op_of);
    json_object *positions = json_object_new_object();
    for (size_t row = 0; row < names->count; row++) {
        const char *name = names->items[row];
        AUTO_FREE char *op = text_printf("%.*s", (int)strcspn(name, "/"), name);
        if (!member(positions, op)) {
            put_count(positions, op, judged->ops.count);
            text_list_add(&judged->ops, "%s", op);
        }
        judged->op_of[row] = json_object_get_uint64(member(positions, op));
    }
    json_object_put(positions);
}

/* Averages one host's differences from the median over the rows of each op. The average can reveal
 * a slowdown that is within the noise of every single row. */
static void average_ops(const rack *judged, const estimate *by_row, size_t rows, estimate *by_op) {
    AUTO_FREE size_t *counts = allocate(judged->ops.count, sizeof *counts);
    for (size_t row = 0; row < rows; row++) {
        if (isnan(by_row[row].value)) continue;
        estimate *sum = &by_op[judged->op_of[row]];
        *sum = (estimate){sum->value + by_row[row].value, sum->variance + by_row[row].variance,
                          sum->freedom + by_row[row].freedom};
        counts[judged->op_of[row]]++;
    }
    for (size_t op = 0; op < judged->ops.count; op++) {
        const double count = counts[op] ? (double)counts[op] : NAN;
        by_op[op].value /= count;
        by_op[op].variance /= count * count;
    }
}

rack rack_judge(run_list hosts, const text_list *names) {
    rack judged = {0};
    find_ops(&judged, names);
    const size_t rows = names->count, op_count = judged.ops.count;
    AUTO_FREE estimate *by_row = allocate(hosts.count * rows, sizeof *by_row);
    AUTO_FREE estimate *by_op = allocate(hosts.count * op_count, sizeof *by_op);
    for (size_t i = 0; i < hosts.count * rows; i++)
        by_row[i] = run_time(hosts.runs[i / rows], i % rows);
    judged.by_row = judge(by_row, hosts.count, rows);
    for (size_t host = 0; host < hosts.count; host++)
        average_ops(&judged, by_row + host * rows, rows, by_op + host * op_count);
    judged.by_op = judge(by_op, hosts.count, op_count);
    return judged;
}

void rack_free(rack *judged) {
    text_list_free(&judged->ops);
    free(judged->op_of);
    free(judged->by_row);
    free(judged->by_op);
}
