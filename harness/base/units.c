#include "base/units.h"

#include <inttypes.h>
#include <stdio.h>

short_text show_count(uint64_t count) {
    static const char *const suffixes[] = {"", "K", "M", "G"};
    int power = 0;
    for (; power < 3 && count && count % 1024 == 0; power++)
        count /= 1024;
    short_text shown;
    snprintf(shown.text, sizeof shown.text, "%" PRIu64 "%s", count, suffixes[power]);
    return shown;
}

/* Shows a value to three digits, dividing by `step` for each larger unit. NULL ends `units`. */
static short_text show_scaled(double value, double step, const char *const *units) {
    for (; units[1] && value >= 999.5; units++)
        value /= step;
    const int decimals = value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    short_text shown;
    snprintf(shown.text, sizeof shown.text, "%.*f %s", decimals, value, *units);
    return shown;
}

short_text show_bytes(double bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", NULL};
    if (bytes >= 1000) return show_scaled(bytes, 1024, units);
    short_text shown;
    snprintf(shown.text, sizeof shown.text, "%.0f B", bytes);
    return shown;
}

short_text show_time(double seconds) {
    static const char *const units[] = {"ns", "us", "ms", "s", NULL};
    return show_scaled(seconds * 1e9, 1000, units);
}

short_text show_duration(double seconds) {
    const unsigned whole = seconds < 1e9 ? (unsigned)(seconds + 0.5) : 1000000000;
    short_text shown;
    if (whole < 60)
        snprintf(shown.text, sizeof shown.text, "%u s", whole);
    else if (whole < 3600)
        snprintf(shown.text, sizeof shown.text, "%u min %u s", whole / 60, whole % 60);
    else
        snprintf(shown.text, sizeof shown.text, "%u h %u min", whole / 3600, whole / 60 % 60);
    return shown;
}
