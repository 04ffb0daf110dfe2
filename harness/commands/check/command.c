/* `qcoll check` runs series of collective calls under a race detector. It stops at the first series
 * that shows a bug. */
#include "base/units.h"
#include "base/words.h"
#include "commands/check/cases.h"
#include "commands/check/output.h"

typedef struct check_settings {
    const char *inject;
    int64_t calls;
    int64_t hosts; /* how many hosts to simulate; 0 means 1, 2 and 3 in turn */
    int64_t shadow_limit_bytes;
    bool json;
} check_settings;

static check_settings settings = {.calls = 64, .shadow_limit_bytes = 1 << 30};

static const option options[] = {
    {"inject", OPTION_TEXT, offsetof(check_settings, inject), "FAULT",
     "Plant a fault in the checked protocol", 0, 0, 0},
    {"calls", OPTION_INTEGER, offsetof(check_settings, calls), "N",
     "How many calls each communicator makes, at least", 1, 1 << 20, 0},
    {"hosts", OPTION_INTEGER, offsetof(check_settings, hosts), "N",
     "Spread the ranks over this many pretend hosts (default: 1, 2 and 3 in turn)", 1, QC_MAX_RANKS,
     0},
    {"shadow-limit", OPTION_INTEGER, offsetof(check_settings, shadow_limit_bytes), "BYTES",
     "Stop with an error when shadow memory would pass this", 1, 0, 0},
    {"json", OPTION_SWITCH, offsetof(check_settings, json), NULL, "Print JSON", 0, 0, 0},
    {0},
};

static bool check_series(const qc_series *series, qc_fault fault, qc_verdict *verdict,
                         problem *why) {
    qc_verdict_free(verdict);
    if (qc_check(series, fault, (size_t)settings.shadow_limit_bytes, verdict) == QC_OK) return true;
    if (!verdict->shadow_exhausted)
        return fail(why, "cannot check %d ranks of %d workers: %s", series->ranks, series->workers,
                    qc_last_error());
    return fail(why,
                "shadow memory reached its limit of %s with %d ranks of %d workers, so there "
                "is no verdict; raise --shadow-limit, or use larger chunks or fewer workers",
                show_bytes((double)settings.shadow_limit_bytes).text, series->ranks,
                series->workers);
}

/* Checks each series on each number of hosts, and leaves the last verdict in `verdict`. Fewer hosts
 * come first, since their findings are easier to read. */
static bool check_all(series_list *list, qc_fault fault, json_object *all_series,
                      qc_verdict *verdict, problem *why) {
    enum { USUAL_MOST_HOSTS = 3 }; /* more hosts would exercise no new code */
    const int asked = (int)settings.hosts;
    for (int hosts = asked ? asked : 1; hosts <= (asked ? asked : USUAL_MOST_HOSTS); hosts++) {
        FOR_EACH (series, list->items, list->count) {
            if (hosts > (series->protocol ? 1 : series->ranks)) continue;
            series->hosts = hosts;
            if (!check_series(series, fault, verdict, why)) return false;
            json_object_array_add(all_series, series_json(series, verdict));
            if (!settings.json) print_verdict(series, verdict);
            fflush(stdout);
            if (qc_verdict_count(verdict)) return true;
        }
    }
    return json_object_array_length(all_series) ||
           fail(why, "--hosts %d needs at least as many --ranks, and --impl qcoll or unquantized",
                asked);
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
    AUTO_FREE qc_verdict *verdict = allocate(1, sizeof *verdict);
    json_object *all_series = json_object_new_array();
    const bool ok = plan_series(asked, (size_t)settings.calls, &list, &why) &&
                    check_all(&list, fault, all_series, verdict, &why);
    const int status = !ok ? refuse(&why) : qc_verdict_count(verdict) ? EXIT_FINDING : EXIT_FINE;
    if (ok && settings.json) print_check_json(asked->seed, fault, all_series, verdict);
    if (ok && !settings.json) print_check_summary(asked->seed, fault, verdict);
    if (status == EXIT_FINE && fault)
        say("%s did no harm in these calls; fix fewer axes, so that more calls reach it",
            qc_fault_names[fault]);
    json_object_put(all_series);
    qc_verdict_free(verdict);
    series_list_free(&list);
    return status;
}

/* Every op of the library is checked by default. */
static char axis_defaults[512];

__attribute__((constructor)) static void list_ops(void) {
    AUTO_FREE char *names = join_words(qc_op_names);
    snprintf(axis_defaults, sizeof axis_defaults,
             "op = %s\nimpl = qcoll, unquantized, reference\nranks = 2, 3, 8\nworkers = 3\n",
             names);
}

#define FAULT_LINE(value, name, is_shared, effect) "  " name ": " effect "\n"
#define FAULT_LINES QC_FAULTS(FAULT_LINE)

const command check_command = {
    .name = "check",
    .summary = "Look for races in the window protocol",
    .details =
        "Runs the real collectives under seeded schedules and judges every access by\n"
        "happens-before. Sizes change from call to call, up to --elements. So do the types,\n"
        "counts and tuning, unless you give their axes. Findings exit 1.\n"
        "\n"
        "Faults for --inject:\n" FAULT_LINES "\n"
        "Examples:\n"
        "  qcoll check\n"
        "  qcoll check --ranks 2..64 --algorithm two-shot --chunk 4K\n"
        "  qcoll check --ranks 7 --hosts 4 --sum per-host\n"
        "  qcoll check --inject relaxed-flag --json\n",
    .takes = TAKES_AXES | TAKES_SEED,
    .options = options,
    .settings = &settings,
    .axis_defaults = axis_defaults,
    .takes_op = case_is_collective,
    .impls = "qcoll, unquantized, reference",
    .hides = axis_is_unchecked,
    .leaves_open = axis_is_drawn,
    .open_default = "drawn for each call",
    .run = run_check,
};
