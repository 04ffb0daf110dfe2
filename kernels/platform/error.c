#include "platform/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char last_error[QC_MESSAGE_BYTES];

const char *qc_last_error(void) {
    return last_error;
}

void qc_set_error(const char *format, ...) {
    char message[QC_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(last_error, message, strlen(message) + 1);
}

qc_status qc_fail_errno(const char *what) {
    const int error = errno;
    char buffer[128];
    qc_set_error("cannot %s: %s", what, strerror_r(error, buffer, sizeof buffer));
    return error == ENOMEM || error == ENOSPC ? QC_ERROR_MEMORY : QC_ERROR_SYSTEM;
}

void qc_warn(qc_warnings *warnings, const char *format, ...) {
    char line[QC_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    if (strstr(warnings->text, line)) return;

    static const char overflow[] = "(there were more warnings)\n";
    const size_t used = strlen(warnings->text), room = sizeof warnings->text - used;
    if (strlen(line) + 1 + sizeof overflow <= room)
        snprintf(warnings->text + used, room, "%s\n", line);
    else if (!strstr(warnings->text, overflow))
        memcpy(warnings->text + used, overflow, sizeof overflow);
}
