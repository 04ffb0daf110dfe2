/* Puts a rank's data in or out of the caches before a call, as the `cache` axis asks. */
#ifndef HARNESS_RUNNER_CACHE_H
#define HARNESS_RUNNER_CACHE_H

#include "runner/rank.h"

#if defined(__x86_64__) || defined(__aarch64__)
enum { CAN_FLUSH_CACHE = true };
#else
enum { CAN_FLUSH_CACHE = false };
#endif

/* Call this only while no rank is in a collective, since it may flush memory that peers read. */
void condition_cache(rank *self);

#endif
