/* Writes the part of the report's JSON that says which settings are best. */
#include "commands/report/feed.h"

#include "base/json.h"
#include "results/apply.h"

static void describe_answer(json_object *object, const sweep_answer *answer) {
    json_object *settings = put_object(object, "settings");
    for (axis which = 0; which < AXIS_COUNT; which++) {
        if (!answer->varied.has[which] || !case_has_axis(&answer->settings, which)) continue;
        AUTO_FREE char *value = case_axis_text(&answer->settings, which);
        put_text(settings, axis_name(which), value);
    }
    put_text(object, "best", answer->best->name);
    put_flag(object, "untried", answer->untried);
    put_count(object, "rivals", answer->rivals);
    put_text(object, "certainty", answer_certainty(answer).text);
    if (!isnan(answer->gain.ratio)) describe_pair(put_object(object, "gain"), &answer->gain);
}

void put_texts(json_object *object, const char *key, const text_list *texts) {
    json_object *list = list_under(object, key);
    FOR_EACH (text, texts->items, texts->count)
        append_text(list, *text);
}

static void add_recipes(json_object *list, const result_file *file, const answer_list *answers) {
    recipe_list found = find_recipes(file, answers);
    FOR_EACH (one, found.items, found.count) {
        json_object *object = append_object(list);
        put_text(object, "title", one->title);
        put_texts(object, "commands", &one->commands);
        put_texts(object, "notes", &one->notes);
    }
    recipe_list_free(&found);
}

/* Returns, for each row, the setting axes (tuning, workers, placement) that vary among the rows
 * that do the same work. The caller frees the array. */
static axis_set *varied_by_row(result_file *file) {
    AUTO_FREE standing *ranks = rank_rows(file, settings_axes());
    axis_set *varied = allocate(file->count, sizeof *varied);
    for (size_t i = 0; i < file->count; i++) {
        const result_row *best = ranks[i].best;
        for (axis which = 0; best && which < AXIS_COUNT; which++)
            varied[best - file->rows].has[which] |=
                axis_is_setting(which) &&
                case_compare_axis(&file->rows[i].axes->values, &best->axes->values, which);
    }
    for (size_t i = 0; i < file->count; i++)
        if (ranks[i].best) varied[i] = varied[ranks[i].best - file->rows];
    return varied;
}

/* Lists the best row of each set of rows that differ only on the axes `first` and `second`, which
 * may be the same axis. The chart of such a set highlights that row. */
static void add_winners(json_object *list, result_file *file, const axis_set *varied, axis first,
                        axis second) {
    AUTO_FREE const result_row **rows = NULL;
    size_t count = 0;
    for (size_t i = 0; i < file->count; i++)
        if (varied[i].has[first] && varied[i].has[second]) APPEND(rows, count) = &file->rows[i];
    if (!count) return;
    axis_set both = {0};
    both.has[first] = both.has[second] = true;
    AUTO_FREE standing *ranks = rank_some_rows(file, rows, count, both);
    json_object *object = append_object(list), *names = list_under(object, "rows");
    append_text(list_under(object, "axes"), axis_name(first));
    append_text(list_under(object, "axes"), axis_name(second));
    FOR_EACH (row, rows, count) {
        const standing *own = &ranks[*row - file->rows];
        if (own->best == *row && own->family_size > 1) append_text(names, (*row)->name);
    }
}

void describe_best_settings(json_object *run, result_file *file) {
    answer_list answers = find_answers(file);
    json_object *list = list_under(run, "best_settings");
    FOR_EACH (answer, answers.items, answers.count)
        if (answer_has_choice(answer)) describe_answer(append_object(list), answer);
    add_recipes(list_under(run, "recipes"), file, &answers);
    answer_list_free(&answers);

    AUTO_FREE axis_set *varied = varied_by_row(file);
    json_object *winners = list_under(run, "winners");
    for (axis first = 0; first < AXIS_COUNT; first++)
        for (axis second = first; second < AXIS_COUNT; second++)
            add_winners(winners, file, varied, first, second);
}
