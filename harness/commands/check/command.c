/* qcoll check: its flags and its help. */
#include "base/words.h"
#include "commands/check/cases.h"
#include "commands/check/check.h"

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

static int run_check(request *asked) {
    problem why;
    const int fault = settings.inject ? word_index(qc_fault_names, settings.inject) : QC_FAULT_NONE;
    if (fault < 0) {
        unknown_word(&why, "fault", settings.inject, qc_fault_names);
        problem_set(&why, "--inject: %s", why.text);
        return refuse(&why);
    }
    return check_all(asked, &settings, (qc_fault)fault);
}

/* Every op of the library is checked by default. */
static char axis_defaults[512];

__attribute__((constructor)) static void list_ops(void) {
    AUTO_FREE char *names = join_words(qc_op_names);
    snprintf(axis_defaults, sizeof axis_defaults,
             "op = %s\nimpl = qcoll, unquantized, reference\nranks = 2, 3, 8\nworkers = 3\n",
             names);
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
        "scale-overread, relaxed-flag, no-fence, no-confirm; and for hand-over,\n"
        "keep-slot, forget-turn, no-switch; and across hosts, skip-poll, early-collect.\n"
        "\n"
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
