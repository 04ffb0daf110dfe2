/* Parses and prints layouts, such as "(2,8):(8,1)". */
#ifndef HARNESS_MACHINE_LAYOUT_NOTATION_H
#define HARNESS_MACHINE_LAYOUT_NOTATION_H

#include "machine/layout/layout.h"

/* Parses a layout. It accepts spaces, and the underscores with which CuTe prints constants. */
bool qc_layout_parse(const char *text, qc_layout *result, problem *why);

/* Parses a layout from the command line, or with `is_tiler` a list "<B0,B1>", which gives the tuple
 * (B0,B1). An error also shows the text and points into it. */
bool qc_layout_parse_argument(const char *text, bool is_tiler, qc_layout *result, problem *why);

typedef struct qc_layout_text {
    char text[2 * QC_LAYOUT_LEAVES * (sizeof "18446744073709551615" + 2UL * QC_LAYOUT_DEPTH)];
} qc_layout_text;

qc_layout_text qc_layout_print(const qc_layout *layout);

#endif
