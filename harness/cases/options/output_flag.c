/* Checks the file that -o names, for every command that takes the flag. */
#include <sys/stat.h>

#include "base/output.h"
#include "cases/options/request.h"

static bool is_same_file(const char *a, const char *b) {
    struct stat first, second;
    return b && stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISREG(first.st_mode) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

static bool is_among(const char *path, const text_list *files) {
    for (size_t i = 0; i < files->count; i++)
        if (is_same_file(path, files->items[i])) return true;
    return false;
}

static bool is_a_kernel(const request *asked, const char *path) {
    for (case_impl impl = 0; impl < IMPL_COUNT; impl++)
        if (request_has_impl(asked, impl) && is_same_file(path, impls[impl].path)) return true;
    return false;
}

bool check_output(const request *asked, const char *path, problem *why) {
    if (is_among(path, &asked->operands) || is_among(path, &asked->data) ||
        is_same_file(path, profile_in_use(asked)) || is_a_kernel(asked, path) ||
        is_same_file(path, asked->workload) || is_same_file(path, asked->accuracy))
        return fail(why, "--output: '%s' is an input, and this would overwrite it", path);
    return output_can_be_written(path, why);
}

bool check_named_output(const request *asked, const char *example, problem *why) {
    if (!asked->output) return fail(why, "name the file to write, such as -o %s", example);
    return check_output(asked, asked->output, why);
}
