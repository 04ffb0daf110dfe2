/* Whether to quantize a collective, and in which format. `tune` and the report bring their own
 * measurements, and both take the answer from here. */
#ifndef HARNESS_RESULTS_FORMAT_ADVICE_H
#define HARNESS_RESULTS_FORMAT_ADVICE_H

#include "results/accuracy_bound.h"
#include "results/best.h"

/* Whether a format is worth using, given the user's bound on lost accuracy. A collective gets the
 * first answer that any of its formats has, so the last two, "do not quantize", need them all. */
typedef enum format_answer {
    ANSWER_FASTER,        /* It is clearly faster, and within the bound. Only this is advised. */
    ANSWER_NO_BOUND,      /* It is clearly faster, but the user gave no bound. */
    ANSWER_NOT_EVALUATED, /* It is clearly faster, but what the bound limits was not measured. */
    ANSWER_CANNOT_TELL,   /* The noise hides whether it is faster. */
    ANSWER_NOT_MEASURED,  /* It, or sending unquantized, has no time that can be trusted. */
    ANSWER_NO_GAIN,       /* It is slower, or gains less than COMPARISON_THRESHOLD. */
    ANSWER_NOT_ALLOWED,   /* It loses more than the bound allows. */
} format_answer;

extern const char *const format_answer_names[];

/* One way to send a tensor, in a format or unquantized, at its best settings. */
typedef struct way {
    const result_row *row; /* This is NULL unless the way comes from a result file. */
    format_loss loss;
    row_pair against_floats; /* Its ratio is NaN unless both times can be trusted. */
    bool is_outrun;          /* advise_format() passed over this format for a faster one. */
} way;

static inline row_pair untimed_pair(void) {
    return (row_pair){.ratio = NAN, .ratio_low = NAN, .ratio_high = NAN, .verdict = INCONCLUSIVE};
}

/* Describes a format for choose_best(), so that a tie in time goes to the more accurate one. */
static inline contender format_contender(double log_time, format_loss loss) {
    return (contender){.log_time = log_time, .departure = loss_rank(loss)};
}

format_answer answer_for(const way *format, const accuracy_bound *bound);

typedef struct format_advice {
    format_answer answer;
    /* A format that has this answer, or NULL if there are no formats. For ANSWER_FASTER it is the
     * one to send: the most accurate of those that tie with the fastest. Otherwise it is the one
     * that took the least time. */
    const way *format;
} format_advice;

format_advice advise_format(way *formats, size_t count, const accuracy_bound *bound);

#endif
