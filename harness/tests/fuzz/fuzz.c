#include "fuzz.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

char *input_text(const uint8_t *data, size_t bytes) {
    return memcpy(allocate(bytes + 1, 1), data, bytes);
}

char *input_file(const uint8_t *data, size_t bytes) {
    static int descriptor = -1;
    static char path[32];
    if (descriptor < 0) {
        descriptor = memfd_create("input", MFD_CLOEXEC);
        snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    }
    require(ftruncate(descriptor, 0) == 0 && pwrite(descriptor, data, bytes, 0) == (ssize_t)bytes);
    return path;
}
