/* Sets the messages that qc_last_error() and qc_comm_warnings() return. */
#ifndef QC_PLATFORM_ERROR_H
#define QC_PLATFORM_ERROR_H

#include <qcoll/qcoll.h>

enum { QC_MESSAGE_BYTES = 400, QC_WARNINGS_BYTES = 2048 };

/* Sets this thread's message. The arguments may include qc_last_error(). */
__attribute__((format(printf, 1, 2))) void qc_set_error(const char *format, ...);

/* Sets this thread's message and evaluates to `status`. It is a macro so that compilers and
 * analyzers see which status is returned. */
#define qc_fail(status, ...) (qc_set_error(__VA_ARGS__), (status))

/* Sets the message "cannot WHAT: " with the text of errno, and returns the matching status. */
qc_status qc_fail_errno(const char *what);

typedef struct qc_warnings {
    char text[QC_WARNINGS_BYTES];
} qc_warnings;

/* Adds a line to the warnings, unless it is there already. */
__attribute__((format(printf, 2, 3))) void qc_warn(qc_warnings *warnings, const char *format, ...);

#endif
