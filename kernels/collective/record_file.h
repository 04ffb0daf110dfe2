/* One communicator's section of a record file, which other processes may be writing too.
 *
 * The file is changed in place, since rename() cannot replace a mount point, or another user's file
 * in a folder such as /tmp. A section owns a stretch of the file with two halves. Each new text
 * goes into the blank half, and only then is the old one blanked. So the file has a complete text
 * even if the process is killed midway. An update needs no more disk space unless the text has
 * outgrown its half. */
#ifndef QC_COLLECTIVE_RECORD_FILE_H
#define QC_COLLECTIVE_RECORD_FILE_H

#include <sys/types.h>

#include "platform/error.h"

enum { QC_RECORD_VERSION = 1, QC_RECORD_MAX_BYTES = 16 << 20 };

typedef struct qc_section {
    char *path;
    char *text; /* as it stands in the file */
    off_t start, half_bytes;
    int half; /* which half, 0 or 1, holds the text */
} qc_section;

/* Adds a section to the file, with room for texts of up to `reserved_bytes`. The file must be new,
 * empty, or already a record file. Free the section even if this fails. */
qc_status qc_section_open(qc_section *section, const char *path, const char *text,
                          size_t reserved_bytes);

/* Replaces the section's text. On failure the old text stays, and QC_ERROR_MEMORY means that there
 * was no room. `is_last` marks the final update: if the section is at the end of the file, its
 * unused space is then cut off. */
qc_status qc_section_write(qc_section *section, const char *text, bool is_last);

void qc_section_free(qc_section *section);

#endif
