#include "cli/output.h"

#include <string.h>
#include <sys/stat.h>

#include "base/file.h"

bool output_is_stdout(const request *asked) {
    return asked->output && (!strcmp(asked->output, "-") || !strcmp(asked->output, "/dev/stdout"));
}

static bool is_same_file(const char *a, const char *b) {
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISREG(first.st_mode) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

static bool is_among(const char *path, const text_list *files) {
    for (size_t i = 0; i < files->count; i++)
        if (is_same_file(path, files->items[i])) return true;
    return false;
}

bool output_spares_inputs(const request *asked, problem *why) {
    const char *path = asked->output;
    if (path && (is_among(path, &asked->operands) || is_among(path, &asked->data) ||
                 is_same_file(path, profile_in_use(asked))))
        return fail(why, "--output: '%s' is an input, and this would overwrite it", path);
    return true;
}

bool output_is_a_file(const request *asked, const char *example, problem *why) {
    if (!asked->output || !strcmp(asked->output, "-"))
        return fail(why, "name the file to write, such as -o %s", example);
    return can_write_file(asked->output, why);
}
