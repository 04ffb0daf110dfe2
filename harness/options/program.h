#ifndef HARNESS_OPTIONS_PROGRAM_H
#define HARNESS_OPTIONS_PROGRAM_H

#include "options/parse.h"

extern const program qcoll_program;

#endif
