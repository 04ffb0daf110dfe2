#include "cases/options/options.h"

#include <math.h>
#include <stdlib.h>

#include "base/words.h"

const request request_defaults = {
    .min_time_seconds = 0.005,
    .rank_dim = -1,
    .seed = 1,
    .timeout_seconds = 60,
    .max_kl = NAN,
    .min_snr_db = NAN,
};

#define IN_REQUEST(member) offsetof(request, member)

static const struct {
    unsigned taken_with;
    option row;
} shared[] = {
    {TAKES_TIMING,
     {"repetitions", OPTION_INTEGER, IN_REQUEST(repetitions), "N",
      "How many times each case is timed; by default 10 to 100 in sweep, and up to 60 in tune", 1,
      100000, 0}},
    {TAKES_TIMING,
     {"min-time", OPTION_NUMBER, IN_REQUEST(min_time_seconds), "SECONDS",
      "How long one repetition lasts, at least", 1e-6, 3600, 0}},
    {TAKES_TIMING,
     {"data", OPTION_TEXTS, IN_REQUEST(data), "FILE",
      "Take the input from safetensors or .npy files, one per rank, in rank order", 0, 0, 0}},
    {TAKES_TIMING | TAKES_TENSORS,
     {"tensor", OPTION_TEXT, IN_REQUEST(tensor), "NAME",
      "Which tensor of a file is the input (default: x, or the file's only tensor)", 0, 0, 0}},
    {TAKES_TIMING | TAKES_TENSORS,
     {"scales-tensor", OPTION_TEXT, IN_REQUEST(scales_tensor), "NAME",
      "Which tensor holds the scales of codes (default: scales)", 0, 0, 0}},
    {TAKES_TIMING | TAKES_TENSORS,
     {"scales-per", OPTION_TEXT, IN_REQUEST(scales_per), "WHAT",
      "What each stored scale is for, if the shapes leave it open: a row, a column, a tile such as "
      "1x128 or 128x128, or flat for groups that run across rows",
      0, 0, 0}},
    {TAKES_TIMING | TAKES_TENSORS,
     {"rank-dim", OPTION_INTEGER, IN_REQUEST(rank_dim), "N",
      "One file holds all ranks, stacked along this dimension; the first is 0", 0, 0, 0}},
    {TAKES_TIMING,
     {"oversubscribe", OPTION_SWITCH, IN_REQUEST(oversubscribe), NULL,
      "Let workers share cores when there are too few", 0, 0, 0}},
    {TAKES_TIMING,
     {"fit-host", OPTION_SWITCH, IN_REQUEST(fit_host), NULL,
      "Cut the lists to this host: at least 2 ranks, no more workers than cores, and only those "
      "places and memories that differ here",
      0, 0, 0}},
    {TAKES_WORKLOAD,
     {"workload", OPTION_TEXT, IN_REQUEST(workload), "FILE",
      "Replay the calls that a job recorded with QCOLL_RECORD=FILE, and show their cost", 0, 0, 0}},
    {TAKES_BOUNDS,
     {"accuracy", OPTION_TEXT, IN_REQUEST(accuracy), "FILE",
      "Judge formats on your model, by a file from python -m qcoll.evaluate", 0, 0, 0}},
    {TAKES_BOUNDS,
     {"max-kl", OPTION_NUMBER, IN_REQUEST(max_kl), "NATS",
      "The most KL divergence that a format may cause (default: 0.001 with --accuracy)", 0, 0, 0}},
    {TAKES_BOUNDS,
     {"min-snr", OPTION_NUMBER, IN_REQUEST(min_snr_db), "DB",
      "The least signal-to-noise ratio that a format may have", -INFINITY, 0, 0}},
    {TAKES_KERNELS,
     {"param", OPTION_TEXTS, IN_REQUEST(params), "NAME=LIST",
      "Values for a parameter of your kernels, such as unroll=1,2,4", 0, 0, 0}},
    {TAKES_KERNELS,
     {"tolerance", OPTION_INTEGER, IN_REQUEST(tolerance_ulps), "ULPS",
      "How far your kernels may be off, in units in the last place (default: 0)", 0, 1 << 24, 0}},
    {TAKES_SEED,
     {"seed", OPTION_INTEGER, IN_REQUEST(seed), "N", "The seed for random inputs and orders", 0, 0,
      0}},
    {TAKES_COMM,
     {"profile", OPTION_TEXT, IN_REQUEST(profile), "FILE",
      "A tuning profile for auto to follow, in place of $QCOLL_PROFILE; '' for none", 0, 0, 0}},
    {TAKES_COMM,
     {"timeout", OPTION_NUMBER, IN_REQUEST(timeout_seconds), "SECONDS",
      "How long to wait for another rank, or for a kernel of yours to return", 0.001, 1e6, 0}},
    {TAKES_OUTPUT,
     {"output", OPTION_TEXT, IN_REQUEST(output), "FILE", "Where to write", 0, 0, 'o'}},
};

const option *option_at(const command *cmd, size_t index) {
    for (const option *row = cmd->options; row && row->name; row++)
        if (!index--) return row;
    for (size_t i = 0; i < COUNT_OF(shared); i++)
        if (cmd->takes & shared[i].taken_with && !index--) return &shared[i].row;
    return NULL;
}

const option *option_find(const command *cmd, const char *name) {
    for (size_t i = 0;; i++) {
        const option *row = option_at(cmd, i);
        if (!row || same_word(row->name, name)) return row;
    }
}

void *option_field(const command *cmd, const option *row, request *asked) {
    for (size_t i = 0; i < COUNT_OF(shared); i++)
        if (row == &shared[i].row) return (char *)asked + row->offset;
    return (char *)cmd->settings + row->offset;
}

static bool set_number(const option *row, const char *value, void *field, problem *why) {
    const bool whole = row->kind == OPTION_INTEGER;
    int64_t count = 0;
    char *end = NULL;
    const bool parsed = !whole || parse_count(value, &count);
    const double number = whole ? (double)count : strtod(value, &end);
    if (!parsed || (end && *end) || !isfinite(number) || number < row->min ||
        (row->max != 0 && number > row->max)) {
        if (isinf(row->min)) return fail(why, "'%.60s' is not a number", value);
        problem_set(why, "'%.60s' is not a %snumber from %.15g", value, whole ? "whole " : "",
                    row->min);
        if (row->max == 0) return fail(why, "%s up", why->text);
        return fail(why, "%s to %.15g", why->text, row->max);
    }
    if (whole)
        *(int64_t *)field = count;
    else
        *(double *)field = number;
    return true;
}

bool option_set(const command *cmd, const option *row, const char *value, request *asked,
                problem *why) {
    void *field = option_field(cmd, row, asked);
    if (!*value && field != &asked->profile) return fail(why, "no value given");
    switch (row->kind) {
    case OPTION_SWITCH:
        return parse_switch(value, field) || fail(why, "'%.60s' is neither on nor off", value);
    case OPTION_TEXT:
        *(const char **)field = text_list_add(&asked->owned, "%s", value);
        return true;
    case OPTION_TEXTS: text_list_add(field, "%s", value); return true;
    case OPTION_INTEGER:
    case OPTION_NUMBER: break;
    }
    return set_number(row, value, field, why);
}

const char *key_find(const command *cmd, const char *name) {
    const option *row = option_find(cmd, name);
    if (row) return row->name;
    const axis which = cmd->takes & TAKES_AXES ? axis_find(name) : AXIS_COUNT;
    return which < AXIS_COUNT ? axis_name(which) : NULL;
}

const char *key_of_letter(const command *cmd, char letter) {
    for (size_t i = 0; option_at(cmd, i); i++)
        if (option_at(cmd, i)->letter == letter) return option_at(cmd, i)->name;
    return NULL;
}

void unknown_key(problem *why, const command *cmd, const char *prefix, const char *typed) {
    text_list keys = {0};
    for (axis which = 0; cmd->takes & TAKES_AXES && which < AXIS_FIRST_PARAM; which++)
        text_list_add(&keys, "%s%s", prefix, axis_name(which));
    for (size_t i = 0; option_at(cmd, i); i++)
        text_list_add(&keys, "%s%s", prefix, option_at(cmd, i)->name);
    if (*prefix) text_list_add(&keys, "%shelp", prefix);
    unknown_word(why, *prefix ? "flag" : "key", typed, (const char *const *)keys.items);
    text_list_free(&keys);
}
