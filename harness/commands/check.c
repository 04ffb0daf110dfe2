/* qcoll check: runs series of calls under the window checker, until one has findings. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/units.h"
#include "base/words.h"
#include "check/cases.h"
#include "check/output.h"

enum { FORMAT_VERSION = 1 };

typedef struct check_settings {
    const char *inject;
    int64_t calls;
    int64_t shadow_limit_bytes;
    bool json;
} check_settings;

static check_settings settings = {.calls = 64, .shadow_limit_bytes = 1 << 30};

static const option options[] = {
    {"inject", OPTION_TEXT, offsetof(check_settings, inject), "FAULT",
     "Plant a fault in the checked protocol", 0, 0, 0},
    {"calls", OPTION_INTEGER, offsetof(check_settings, calls), "N",
     "How many calls each group makes, at least", 1, 1 << 20, 0},
    {"shadow-limit", OPTION_INTEGER, offsetof(check_settings, shadow_limit_bytes), "BYTES",
     "Stop with an error when shadow memory would pass this", 1, 0, 0},
    {"json", OPTION_SWITCH, offsetof(check_settings, json), NULL, "Print JSON", 0, 0, 0},
    {0},
};

typedef struct outcome {
    json_object *series, *findings; /* arrays */
    bool more_findings;
    int faulty_rank;
} outcome;

static bool check_series(const qc_series *series, qc_fault fault, outcome *all, problem *why) {
    qc_verdict *verdict = allocate(1, sizeof *verdict);
    const qc_status status = qc_check(series, fault, (size_t)settings.shadow_limit_bytes, verdict);
    if (verdict->shadow_exhausted)
        problem_set(why,
                    "shadow memory reached its limit of %s with %d ranks of %d workers, so there "
                    "is no verdict; raise --shadow-limit, or use larger chunks or fewer workers",
                    show_bytes((double)settings.shadow_limit_bytes).text, series->ranks,
                    series->workers);
    else if (status)
        problem_set(why, "cannot check %d ranks of %d workers: %s", series->ranks, series->workers,
                    qc_last_error());
    if (!status) {
        append_verdict(series, verdict, all->series, all->findings);
        all->more_findings = verdict->more_findings;
        all->faulty_rank = verdict->faulty_rank;
        if (!settings.json) print_verdict(series, verdict);
        fflush(stdout);
    }
    qc_verdict_free(verdict);
    free(verdict);
    return !status;
}

static bool has_findings(const outcome *all) {
    return json_object_array_length(all->findings) > 0;
}

static void print_json(const request *asked, qc_fault fault, const outcome *all) {
    json_object *root = json_object_new_object();
    json_object_object_add(root, "qcoll_format_version", json_object_new_int(FORMAT_VERSION));
    json_object_object_add(root, "seed", json_object_new_int64(asked->seed));
    if (fault)
        json_object_object_add(root, "inject", json_object_new_string(qc_fault_names[fault]));
    if (fault && all->faulty_rank != QC_EVERY_RANK)
        json_object_object_add(root, "inject_rank", json_object_new_int(all->faulty_rank));
    json_object_object_add(root, "series", json_object_get(all->series));
    json_object_object_add(root, "findings", json_object_get(all->findings));
    json_object_object_add(root, "more_findings", json_object_new_boolean(all->more_findings));
    puts(json_object_to_json_string_ext(root, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED |
                                                  JSON_C_TO_STRING_NOSLASHESCAPE));
    json_object_put(root);
}

static void print_summary(const request *asked, qc_fault fault, const outcome *all) {
    if (!has_findings(all)) {
        printf("No findings with seed %" PRId64 ".\n", asked->seed);
        return;
    }
    if (fault && all->faulty_rank == QC_EVERY_RANK)
        printf("%s was planted in every rank.\n", qc_fault_names[fault]);
    else if (fault)
        printf("%s was planted in rank %d.\n", qc_fault_names[fault], all->faulty_rank);
    printf("To repeat this, give the same axes and --seed %" PRId64 ".\n", asked->seed);
}

static int check_all(const request *asked, const series_list *list, qc_fault fault) {
    outcome all = {json_object_new_array(), json_object_new_array(), false, QC_EVERY_RANK};
    problem why;
    bool sound = true;
    for (size_t i = 0; sound && i < list->count && !has_findings(&all); i++)
        sound = check_series(&list->items[i], fault, &all, &why);

    const int status = !sound ? refuse(&why) : has_findings(&all) ? EXIT_FINDING : EXIT_FINE;
    if (sound) (settings.json ? print_json : print_summary)(asked, fault, &all);
    if (status == EXIT_FINE && fault)
        say("%s did no harm in these calls; leave more axes free to reach it",
            qc_fault_names[fault]);
    json_object_put(all.series);
    json_object_put(all.findings);
    return status;
}

static int run_check(request *asked) {
    problem why;
    const int fault = settings.inject ? word_index(qc_fault_names, settings.inject) : QC_FAULT_NONE;
    if (fault < 0) {
        unknown_word(&why, "fault", settings.inject, qc_fault_names);
        problem_set(&why, "--inject: %s", why.text);
        return refuse(&why);
    }
    series_list list;
    const bool planned = plan_series(asked, (size_t)settings.calls, &list, &why);
    const int status = planned ? check_all(asked, &list, (qc_fault)fault) : refuse(&why);
    series_list_free(&list);
    return status;
}

const command check_command = {
    .name = "check",
    .summary = "Look for races in the window protocol",
    .details =
        "Runs the real collectives under seeded schedules and judges every access by\n"
        "happens-before. Sizes change from call to call, up to --elements. So do the types,\n"
        "formats and tuning, unless you give their axes. Findings exit 1.\n"
        "\n"
        "Faults: skip-wait, early-signal, reuse-slot, overlap-chunks, skip-copy,\n"
        "scale-overread, relaxed-flag, no-fence, no-confirm.\n"
        "\n"
        "Examples:\n"
        "  qcoll check\n"
        "  qcoll check --ranks 2..64 --algorithm two-shot --chunk 4K\n"
        "  qcoll check --inject relaxed-flag --json\n",
    .takes = TAKES_AXES | TAKES_SEED,
    .options = options,
    .settings = &settings,
    .axis_defaults = "[global]\n"
                     "op = all-reduce, reduce-scatter, all-gather, barrier\n"
                     "impl = qcoll, unquantized, reference\n"
                     "ranks = 2, 3, 8\n"
                     "workers = 3\n",
    .ops = "all-reduce, reduce-scatter, all-gather, barrier",
    .impls = "qcoll, unquantized, reference",
    .hides = axis_is_unchecked,
    .leaves_open = axis_is_drawn,
    .open_default = "drawn for each call",
    .run = run_check,
};
