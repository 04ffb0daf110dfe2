/* One element of a tensor: its value, how far it is from another, and how a message shows it. */
#ifndef HARNESS_DATA_ELEMENT_H
#define HARNESS_DATA_ELEMENT_H

#include "cases/operands.h"

typedef struct element {
    qc_encoding encoding;
    double value;  /* the number's value, or the code's value before scaling */
    float scale;   /* 1 for a float */
    uint64_t bits; /* the raw bits of the number or the code */
} element;

element element_at(tensor t, qc_encoding encoding, uint32_t group, size_t index);

/* Returns whether two elements have the same bits, except that any NaN equals any other. */
bool same_element(element a, element b);

/* Returns how far `got` is from the expected value, `due`. Floats are measured in ulps of their
 * type, taken at the larger of |due| and `magnitude`. For codes, it counts the representable values
 * between the two codes and between the two scales, and returns the larger count. Returns infinity
 * if the elements differ and one is not finite. */
double ulps_apart(element got, element due, double magnitude);

typedef struct element_text {
    char text[64];
} element_text;

/* Formats a float as "1.5 (0x3fc0)", and a code with its scale as "-7 (0xf9) * 0.25". */
element_text show_element(element e);

#endif
