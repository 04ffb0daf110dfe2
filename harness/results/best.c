#include "results/best.h"

#include <stdlib.h>

#include "results/representatives.h"

static bool wins_tie(const contender *one, const contender *other) {
    if (one->cores != other->cores) return one->cores < other->cores;
    if (one->departure != other->departure) return one->departure < other->departure;
    return one->log_time < other->log_time;
}

size_t choose_best(contender *contenders, size_t count) {
    double fastest = INFINITY;
    FOR_EACH (one, contenders, count)
        fastest = fmin(fastest, one->log_time);
    const contender *best = NULL;
    FOR_EACH (one, contenders, count) {
        one->ties = one->log_time - fastest <= TIE_MARGIN;
        if (one->ties && (!best || wins_tie(one, best))) best = one;
    }
    return best ? (size_t)(best - contenders) : 0;
}

const char *row_flaw(const result_row *row) {
    if (row->wrong) return "wrong results";
    if (row->error || !row_is_timed(row)) return "no time";
    if (result_row_left_format_unused(row)) return "format unused";
    return row->shared_cpus ? "shared CPUs" : NULL;
}

static bool is_placement(axis which) {
    return which == AXIS_PLACE || which == AXIS_MEMORY || which == AXIS_HUGE_PAGES;
}

bool axis_is_setting(axis which) {
    return which == AXIS_WORKERS || axis_is(which, TAG_TUNING) || is_placement(which);
}

axis_set settings_axes(void) {
    axis_set settings;
    for (axis which = 0; which < AXIS_COUNT; which++)
        settings.has[which] = axis_is_setting(which);
    return settings;
}

/* Describes a row for choose_best(). `cores` counts only the active workers. Each idle worker adds
 * to `departure`, which breaks ties, so 2 workers beat 8 workers of which 2 are active. */
static contender contender_of(const result_row *row) {
    const bench_case *c = &row->axes->values;
    const int active = c->active_workers;
    const int cores = active && active < c->workers ? active : c->workers;
    int departure = tuning_departures(row) + c->workers - cores;
    for (axis which = 0; which < AXIS_COUNT; which++)
        departure += is_placement(which) && case_compare_axis(c, &default_case, which);
    return (contender){result_row_time(row).value, cores, .departure = departure};
}

/* Returns whether `row` differs from `other` only by having some settings at their defaults. The
 * number of workers is ignored. */
static bool only_restores_defaults(const result_row *row, const result_row *other) {
    const bench_case *own = &row->axes->values;
    for (axis which = 0; which < AXIS_COUNT; which++)
        if (which != AXIS_WORKERS && axis_is_setting(which) &&
            case_compare_axis(own, &other->axes->values, which) &&
            case_compare_axis(own, &default_case, which))
            return false;
    return true;
}

typedef struct family {
    standing **members;
    size_t count;
} family;

static void rank_family(standing **members, size_t count) {
    AUTO_FREE contender *entries = allocate(count, sizeof *entries);
    size_t most_cores = 0;
    for (size_t i = 0; i < count; i++) {
        entries[i] = contender_of(members[i]->against_fastest.new);
        if (entries[i].cores > entries[most_cores].cores) most_cores = i;
    }
    const size_t winner = choose_best(entries, count);
    size_t best = winner;
    /* Prefer a row that has the winner's number of cores but more settings at their defaults. That
     * row must not be significantly slower than the fastest row. It must also be within about 15%
     * of the winner's time (3 * TIE_MARGIN), since a wider gap is unlikely to be noise. */
    for (size_t i = 0; i < count; i++) {
        const row_pair *own = &members[i]->against_fastest;
        const bool is_near = entries[i].log_time - entries[winner].log_time <= 3 * TIE_MARGIN;
        if (entries[i].cores == entries[winner].cores && own->verdict != SLOWER && is_near &&
            wins_tie(&entries[i], &entries[best]) &&
            only_restores_defaults(own->new, members[winner]->against_fastest.new))
            best = i;
    }
    for (size_t i = 0; i < count; i++) {
        members[i]->best = members[best]->against_fastest.new;
        members[i]->family_size = count;
        members[i]->may_be_best = members[i]->against_fastest.verdict != SLOWER &&
                                  entries[i].cores <= entries[best].cores;
    }
    members[best]->has_enough_cores = entries[best].cores < entries[most_cores].cores &&
                                      members[most_cores]->against_fastest.verdict != INCONCLUSIVE;
}

standing *rank_some_rows(result_file *file, const result_row *const *rows, size_t row_count,
                         axis_set varying) {
    standing *all = allocate(file->count, sizeof *all);
    AUTO_FREE const result_row **sound = allocate(row_count, sizeof(result_row *));
    size_t count = 0;
    FOR_EACH (row, rows, row_count) {
        if (!(*row)->axes || row_flaw(*row)) continue;
        sound[count++] = *row;
        all[*row - file->rows].against_fastest = pair_with_itself(*row);
    }
    comparison found = compare_with_preferred(sound, count, varying, is_faster, file);
    FOR_EACH (pair, found.pairs, found.pair_count) {
        all[pair->new - file->rows].against_fastest = *pair;
        all[pair->new - file->rows].against_fastest.note = NULL;
    }
    comparison_free(&found);

    /* Group the rows that compete with each other. A group's index is that of its fastest row. */
    AUTO_FREE family *families = allocate(file->count, sizeof *families);
    FOR_EACH (one, all, file->count) {
        if (!one->against_fastest.old) continue;
        family *own = &families[one->against_fastest.old - file->rows];
        APPEND(own->members, own->count) = one;
    }
    FOR_EACH (own, families, file->count) {
        if (own->count) rank_family(own->members, own->count);
        free((void *)own->members);
    }
    return all;
}

standing *rank_rows(result_file *file, axis_set varying) {
    AUTO_FREE const result_row **rows = allocate(file->count, sizeof(result_row *));
    for (size_t i = 0; i < file->count; i++)
        rows[i] = &file->rows[i];
    return rank_some_rows(file, rows, file->count, varying);
}
