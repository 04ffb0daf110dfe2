#include "commands/report/draw.h"

const command report_command = {
    .name = "report",
    .operands = "RESULT.json...",
    .summary = "Say what to send an all-reduce as, with the evidence, in one HTML file",
    .details = "The page needs no network. Several files stand side by side, except that a file\n"
               "of peers joins the sweeps of the same machine. Drawing needs Python with\n"
               "matplotlib; QCOLL_PYTHON names the interpreter.\n"
               "A format is advised only with --accuracy or --min-snr.\n"
               "\n"
               "Examples:\n"
               "  qcoll report result.json -o report.html\n"
               "  qcoll report result.json --accuracy accuracy.json -o report.html\n"
               "  qcoll report xeon.json graviton.json -o machines.html\n",
    .takes = TAKES_OUTPUT | TAKES_BOUNDS,
    .run = draw_report,
};
