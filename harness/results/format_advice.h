/* Decides whether to quantize a collective, and in which format. `tune` and the report both call
 * this code, each with its own measurements. */
#ifndef HARNESS_RESULTS_FORMAT_ADVICE_H
#define HARNESS_RESULTS_FORMAT_ADVICE_H

#include "results/accuracy_bound.h"
#include "results/best.h"

/* Whether a format is worth using, given the user's bound on lost accuracy. The answers are in
 * order from best to worst, and a collective gets the best answer among its formats. The last two
 * mean "do not quantize". */
typedef enum format_answer {
    ANSWER_FASTER,        /* clearly faster and within the bound; use the format */
    ANSWER_NO_BOUND,      /* clearly faster, but the user gave no bound */
    ANSWER_NOT_EVALUATED, /* clearly faster, but not known to be within the bound */
    ANSWER_CANNOT_TELL,   /* too noisy to tell whether the format is faster */
    ANSWER_NOT_MEASURED,  /* no reliable time for the format, or for unquantized floats */
    ANSWER_NO_GAIN,       /* slower, or faster by less than COMPARISON_THRESHOLD */
    ANSWER_NOT_ALLOWED,   /* less accurate than the bound allows */
} format_answer;

extern const char *const format_answer_names[];

/* One way to send a tensor, in a format or unquantized, at its best settings. */
typedef struct way {
    const result_row *row; /* NULL unless the times come from a result file */
    format_loss loss;
    /* The format's time compared with the time of unquantized floats. The ratio is NaN if either
     * time is missing or unreliable. */
    row_pair against_floats;
    bool is_outrun; /* advise_format() passed over this format for a faster one. */
} way;

static inline row_pair untimed_pair(void) {
    return (row_pair){.ratio = NAN, .ratio_low = NAN, .ratio_high = NAN, .verdict = INCONCLUSIVE};
}

/* Describes a format for choose_best(), which picks the fastest contender. Among contenders that
 * tie, the lowest `departure` wins. That field is set so that the most accurate format wins. */
static inline contender format_contender(double log_time, format_loss loss) {
    return (contender){.log_time = log_time, .departure = loss_rank(loss)};
}

format_answer answer_for(const way *format, const accuracy_bound *bound);

typedef struct format_advice {
    format_answer answer;
    /* For ANSWER_FASTER, the format to use: the most accurate of those that tie with the fastest.
     * Otherwise, the fastest of the formats that have the best answer. NULL if there are no
     * formats. */
    const way *format;
} format_advice;

format_advice advise_format(way *formats, size_t count, const accuracy_bound *bound);

#endif
