#include "base/units.h"

#include <inttypes.h>
#include <stdio.h>

short_text short_printf(const char *format, ...) {
    short_text shown;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(shown.text, sizeof shown.text, format, arguments);
    va_end(arguments);
    return shown;
}

short_text show_count(uint64_t count) {
    static const char *const suffixes[] = {"", "K", "M", "G"};
    int power = 0;
    for (; power < 3 && count && count % 1024 == 0; power++)
        count /= 1024;
    return short_printf("%" PRIu64 "%s", count, suffixes[power]);
}

/* Formats a value to three significant digits, in the unit that suits its size. `units` is a
 * NULL-terminated list in which each unit is `step` times the one before. */
static short_text show_scaled(double value, double step, const char *const *units) {
    for (; units[1] && value >= 999.5; units++)
        value /= step;
    const int decimals = value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    return short_printf("%.*f %s", decimals, value, *units);
}

short_text show_bytes(double bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", NULL};
    return bytes >= 1000 ? show_scaled(bytes, 1024, units) : short_printf("%.0f B", bytes);
}

short_text show_time(double seconds) {
    static const char *const units[] = {"ns", "us", "ms", "s", NULL};
    return show_scaled(seconds * 1e9, 1000, units);
}

short_text show_duration(double seconds) {
    const unsigned whole = seconds < 1e9 ? (unsigned)(seconds + 0.5) : 1000000000;
    if (whole < 60) return short_printf("%u s", whole);
    if (whole < 3600) return short_printf("%u min %u s", whole / 60, whole % 60);
    return short_printf("%u h %u min", whole / 3600, whole / 60 % 60);
}
