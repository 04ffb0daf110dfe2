/* One element of a tensor: its value, how far it is from another, and how a message shows it. */
#ifndef HARNESS_DATA_ELEMENT_H
#define HARNESS_DATA_ELEMENT_H

#include "cases/operands.h"

typedef struct element {
    qc_encoding encoding;
    float value;   /* of the float, or of the code alone */
    float scale;   /* 1 for a float */
    uint32_t bits; /* of the float or the code */
} element;

element element_at(tensor t, qc_encoding encoding, uint32_t group, size_t index);

/* The same bits, except that a float or a scale that is NaN equals any other NaN. */
bool same_element(element a, element b);

/* For floats, in ulps of their type at the size of `due`, or at `magnitude` if that is larger. For
 * codes, the more of the steps between the codes and between the scales. Infinite if two numbers
 * differ and one is not finite. */
double ulps_apart(element got, element due, double magnitude);

typedef struct element_text {
    char text[64];
} element_text;

/* "1.5 (0x3fc0)", or with a scale "-7 (0xf9) * 0.25". */
element_text show_element(element e);

#endif
