#include "report/draw.h"

#include <math.h>

static report_settings settings = {NAN, NAN};

static const option options[] = {
    {"max-kl", OPTION_NUMBER, offsetof(report_settings, max_kl), "NATS",
     "The most KL divergence that a format may cause; 0.01 with an accuracy file", 0, 0, 0},
    {"min-snr", OPTION_NUMBER, offsetof(report_settings, min_snr_db), "DB",
     "The least signal-to-noise ratio that it may have; 30 without an accuracy file", 0, 0, 0},
    {0},
};

static int run(request *asked) {
    return draw_report(asked, &settings);
}

const command report_command = {
    .name = "report",
    .operands = "RESULT.json... [ACCURACY.json]",
    .summary = "Say what to send an all-reduce as, with the evidence, in one HTML file",
    .details = "The page needs no network. Several files stand side by side, except that a file\n"
               "of peers joins the sweeps of the same machine. Drawing needs Python with\n"
               "matplotlib; QCOLL_PYTHON names the interpreter.\n"
               "With a file from python -m qcoll.evaluate, formats are judged on that model.\n"
               "\n"
               "Examples:\n"
               "  qcoll report result.json -o report.html\n"
               "  qcoll report result.json accuracy.json --max-kl 0.001 -o report.html\n"
               "  qcoll report xeon.json graviton.json -o machines.html\n",
    .takes = TAKES_OUTPUT,
    .options = options,
    .settings = &settings,
    .run = run,
};
