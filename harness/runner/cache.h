/* Puts a rank's data where the `cache` axis says that it is when a call starts. */
#ifndef HARNESS_RUNNER_CACHE_H
#define HARNESS_RUNNER_CACHE_H

#include "runner/rank.h"

#if defined(__x86_64__) || defined(__aarch64__)
enum { CAN_FLUSH_CACHE = true };
#else
enum { CAN_FLUSH_CACHE = false };
#endif

/* No rank may be in a call. */
void condition_cache(rank *self);

#endif
