#include "cases/user_kernels.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* Finds or adds the implementation of that name. Returns IMPL_COUNT if the table is full. */
static case_impl impl_named(const char *name) {
    case_impl impl = 0;
    while (impl < IMPL_COUNT && impl_names[impl] && !same_word(impl_names[impl], name))
        impl++;
    if (impl == IMPL_COUNT || impl_names[impl]) return impl;
    impls[impl] = loaded_impl;
    impls[impl].name = impl_names[impl] = text_printf("%s", name);
    return impl;
}

void user_kernel_add_name(const char *name) {
    if (is_user_name(name)) impl_named(name);
}

bool is_kernel_path(const char *text) {
    return strchr(text, '/') || strcasestr(text, ".so");
}

/* Names a kernel after its file: "My Kernel (2).so" gives "my_kernel_2". The caller frees it. */
static char *name_of_file(const char *path) {
    char *name = text_printf("%s", strrchr(path, '/') + 1), *end = name;
    for (char *suffix = name; (suffix = strcasestr(suffix, ".so")); suffix++)
        if (!suffix[3] || suffix[3] == '.') suffix[0] = suffix[1] = '\0';
    for (const char *letter = name; *letter; letter++) {
        const char lower = (char)tolower((unsigned char)*letter);
        if (strchr(USER_NAME_LETTERS, lower))
            *end++ = lower;
        else if (end > name && end[-1] != '_')
            *end++ = '_';
    }
    end[end > name && end[-1] == '_' ? -1 : 0] = '\0';
    return name;
}

static bool is_same_path(const char *a, const char *b) {
    AUTO_FREE char *first = realpath(a, NULL);
    AUTO_FREE char *second = realpath(b, NULL);
    return !strcmp(first ? first : a, second ? second : b);
}

/* Puts "./" before a bare file name, and expands a leading "~/". A shell does not expand the "~" in
 * a list such as `--impl qcoll,~/my.so`. */
static char *explicit_path(const char *typed) {
    const char *home = getenv("HOME");
    if (home && !strncmp(typed, "~/", 2)) return text_printf("%s%s", home, typed + 1);
    return text_printf("%s%s", strchr(typed, '/') ? "" : "./", typed);
}

bool user_kernel_add(const char *typed, case_impl *impl, problem *why) {
    AUTO_FREE char *path = explicit_path(typed);
    AUTO_FREE char *name = name_of_file(path);
    if (!is_user_name(name))
        return fail(why,
                    "'%.300s': rows are named after the file, whose name must have 1 to %d of "
                    "a-z, 0-9, _ and -",
                    path, USER_NAME_BYTES - 1);
    *impl = impl_named(name);
    if (*impl == IMPL_COUNT)
        return fail(why, "more than the limit of %d kernels", MAX_USER_KERNELS);
    impl_info *kernel = &impls[*impl];
    if (!kernel->is_loaded)
        return fail(why, "'%.300s' would have the name of the built-in %s; rename the file", path,
                    kernel->name);
    if (!kernel->path) kernel->path = text_printf("%s", path);
    return is_same_path(kernel->path, path) ||
           fail(why, "'%.300s' and '%.300s' would both be named %s; rename one of the files",
                kernel->path, path, name);
}
