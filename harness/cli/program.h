#ifndef HARNESS_CLI_PROGRAM_H
#define HARNESS_CLI_PROGRAM_H

#include "spec/parse.h"

extern const program qcoll_program;

#endif
