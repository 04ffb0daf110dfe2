#include "results/format_advice.h"

const char *const format_answer_names[] = {
    [ANSWER_FASTER] = "faster",
    [ANSWER_NO_BOUND] = "no bound given",
    [ANSWER_NOT_EVALUATED] = "not evaluated",
    [ANSWER_CANNOT_TELL] = "cannot tell",
    [ANSWER_NOT_MEASURED] = "not measured",
    [ANSWER_NO_GAIN] = "no gain",
    [ANSWER_NOT_ALLOWED] = "not allowed",
};

/* Returns whether the format is surely not faster than unquantized floats by COMPARISON_THRESHOLD
 * or more. `pair` compares the two. Even an INCONCLUSIVE pair can qualify, if the only doubt is
 * whether the format is slower or equally fast. */
static bool gains_nothing(const row_pair *pair) {
    return pair->verdict == SLOWER || pair->verdict == SAME ||
           pair->ratio_low > 1 / (1 + COMPARISON_THRESHOLD);
}

format_answer answer_for(const way *format, const accuracy_bound *bound) {
    const row_pair *speed = &format->against_floats;
    if (misses_bound(bound, format->loss)) return ANSWER_NOT_ALLOWED;
    if (isnan(speed->ratio)) return ANSWER_NOT_MEASURED;
    if (speed->verdict != FASTER) return gains_nothing(speed) ? ANSWER_NO_GAIN : ANSWER_CANNOT_TELL;
    if (!has_bound(bound)) return ANSWER_NO_BOUND;
    return meets_bound(bound, format->loss) ? ANSWER_FASTER : ANSWER_NOT_EVALUATED;
}

static const way *best_of_faster(way *formats, size_t count, const accuracy_bound *bound) {
    AUTO_FREE contender *entries = allocate(count, sizeof *entries);
    for (size_t i = 0; i < count; i++) {
        const bool runs = answer_for(&formats[i], bound) == ANSWER_FASTER;
        entries[i] =
            format_contender(runs ? log(formats[i].against_floats.ratio) : NAN, formats[i].loss);
    }
    const size_t best = choose_best(entries, count);
    for (size_t i = 0; i < count; i++)
        formats[i].is_outrun = !isnan(entries[i].log_time) && !entries[i].ties;
    return &formats[best];
}

/* Returns whether the --accuracy file lists a format that is within `bound` but is not among
 * `formats`, the formats that were timed. Always returns false with --min-snr, since a format that
 * was not timed has no SNR to check. */
static bool allows_another(const way *formats, size_t count, const accuracy_bound *bound) {
    if (!bound->model || !isnan(bound->min_snr_db)) return false;
    FOR_EACH (row, bound->model->rows + 1, bound->model->count - 1) {
        bool is_listed = false;
        FOR_EACH (one, formats, count)
            is_listed |= one->loss.on_model == row;
        if (!is_listed && row->kl_divergence <= bound->max_kl) return true;
    }
    return false;
}

format_advice advise_format(way *formats, size_t count, const accuracy_bound *bound) {
    format_advice advice = {ANSWER_NOT_ALLOWED, NULL};
    FOR_EACH (one, formats, count) {
        const format_answer answer = answer_for(one, bound);
        if (!advice.format || answer < advice.answer ||
            (answer == advice.answer &&
             one->against_floats.ratio < advice.format->against_floats.ratio))
            advice = (format_advice){answer, one};
    }
    if (advice.answer == ANSWER_NOT_ALLOWED && allows_another(formats, count, bound))
        advice.answer = ANSWER_NOT_MEASURED;
    if (advice.answer == ANSWER_FASTER) advice.format = best_of_faster(formats, count, bound);
    return advice;
}
