/* Parses and prints layouts, such as "(2,8):(8,1)". */
#ifndef HARNESS_MACHINE_LAYOUT_NOTATION_H
#define HARNESS_MACHINE_LAYOUT_NOTATION_H

#include "machine/layout/layout.h"

/* Parses a layout. Spaces are allowed, and so is an underscore before a number, as in "_8:_1",
 * which is how NVIDIA's CuTe library prints constants. */
bool qc_layout_parse(const char *text, qc_layout *result, problem *why);

/* Parses a layout from the command line. With `is_tiler`, parses a list of layouts such as
 * "<2:1,4:1>" instead, and returns them as one tuple. The message for a syntax error quotes the
 * text, with a ^ under the mistake. */
bool qc_layout_parse_argument(const char *text, bool is_tiler, qc_layout *result, problem *why);

typedef struct qc_layout_text {
    char text[2 * QC_LAYOUT_LEAVES * (sizeof "18446744073709551615" + 2UL * QC_LAYOUT_DEPTH)];
} qc_layout_text;

qc_layout_text qc_layout_print(const qc_layout *layout);

#endif
