/* What the lab needs of a communicator beyond the public API. */
#ifndef HARNESS_LAB_LAB_H
#define HARNESS_LAB_LAB_H

#include "collective/lab.h"

#endif
