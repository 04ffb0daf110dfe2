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

/* An inconclusive verdict may only leave open whether the format is slower or as fast. Its interval
 * then still rules out a gain. */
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

static bool is_preferred(const way *one, const way *other, format_answer answer) {
    if (answer != ANSWER_FASTER) return one->against_floats.ratio < other->against_floats.ratio;
    if (one->is_outrun != other->is_outrun) return other->is_outrun;
    return loses_less(one->loss, other->loss);
}

format_advice advise_format(const way *formats, size_t count, const accuracy_bound *bound) {
    format_advice advice = {ANSWER_NOT_ALLOWED, NULL};
    for (size_t i = 0; i < count; i++) {
        const format_answer answer = answer_for(&formats[i], bound);
        if (!advice.format || answer < advice.answer ||
            (answer == advice.answer && is_preferred(&formats[i], advice.format, answer)))
            advice = (format_advice){answer, &formats[i]};
    }
    return advice;
}
