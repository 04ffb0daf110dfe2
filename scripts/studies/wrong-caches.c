/* An LD_PRELOAD library for scripts/studies/judge-tune. It makes every CPU cache appear to have the
 * size $WRONG_CACHE_SIZE, such as "64K", to code that reads sysfs with fopen(), as libqcoll
 * does. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

FILE *fopen(const char *filename, const char *modes) {
    char *size = getenv("WRONG_CACHE_SIZE");
    if (size && !fnmatch("/sys/devices/system/cpu/cpu*/cache/index*/size", filename, 0))
        return fmemopen(size, strlen(size), "r");
    FILE *(*real)(const char *, const char *) = dlsym(RTLD_NEXT, "fopen");
    return real(filename, modes);
}
