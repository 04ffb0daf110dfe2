#include "cases/user_kernels.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/words.h"
#include "cases/axes.h"

static const char name_letters[] = "abcdefghijklmnopqrstuvwxyz0123456789_-";

static bool is_name(const char *text) {
    return *text && strlen(text) < USER_NAME_BYTES && !text[strspn(text, name_letters)];
}

/* ---- Kernels ---- */

/* The impl of that name, or else a new one. IMPL_COUNT if there is no room. */
static case_impl impl_named(const char *name) {
    static user_kernel kernels[MAX_USER_KERNELS];
    case_impl impl = 0;
    while (impl < IMPL_COUNT && impl_names[impl] && !same_word(impl_names[impl], name))
        impl++;
    if (impl == IMPL_COUNT || impl_names[impl]) return impl;
    user_kernel *kernel = impls[impl].user = &kernels[impl - IMPL_FIRST_USER];
    snprintf(kernel->name, sizeof kernel->name, "%s", name);
    impls[impl].name = impl_names[impl] = kernel->name;
    return impl;
}

void user_kernel_add_name(const char *name) {
    if (is_name(name)) impl_named(name);
}

bool is_kernel_path(const char *text) {
    return strchr(text, '/') || strcasestr(text, ".so");
}

/* "My Kernel (2).so" gives "my_kernel_2". The caller frees it. */
static char *name_of_file(const char *path) {
    char *name = text_printf("%s", strrchr(path, '/') + 1), *end = name;
    for (char *suffix = name; (suffix = strcasestr(suffix, ".so")); suffix++)
        if (!suffix[3] || suffix[3] == '.') suffix[0] = suffix[1] = '\0';
    for (const char *letter = name; *letter; letter++) {
        const char lower = (char)tolower((unsigned char)*letter);
        if (strchr(name_letters, lower))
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

/* With a slash, or dlopen() would search for it. No shell expands a ~ that follows a comma. */
static char *explicit_path(const char *typed) {
    const char *home = getenv("HOME");
    if (home && !strncmp(typed, "~/", 2)) return text_printf("%s%s", home, typed + 1);
    return text_printf("%s%s", strchr(typed, '/') ? "" : "./", typed);
}

bool user_kernel_add(const char *typed, case_impl *impl, problem *why) {
    AUTO_FREE char *path = explicit_path(typed);
    AUTO_FREE char *name = name_of_file(path);
    if (!is_name(name))
        return fail(why,
                    "'%.300s': rows are named after the file, whose name must have 1 to %d of "
                    "a-z, 0-9, _ and -",
                    path, USER_NAME_BYTES - 1);
    *impl = impl_named(name);
    if (*impl == IMPL_COUNT)
        return fail(why, "more than the limit of %d kernels", MAX_USER_KERNELS);
    user_kernel *kernel = impls[*impl].user;
    if (!kernel)
        return fail(why, "'%.300s' would have the name of the built-in %s; rename the file", path,
                    impls[*impl].name);
    if (!kernel->path) kernel->path = text_printf("%s", path);
    return is_same_path(kernel->path, path) ||
           fail(why, "'%.300s' and '%.300s' would both be named %s; rename one of the files",
                kernel->path, path, name);
}

/* ---- Parameters ---- */

const char *param_name(axis which) {
    return axes[which].name + strlen(PARAM_PREFIX);
}

bool param_add(const char *name, axis *which, problem *why) {
    static char names[MAX_PARAMS][sizeof PARAM_PREFIX + USER_NAME_BYTES];
    if (!is_name(name))
        return fail(why,
                    "'%.60s' is not a parameter's name, which has 1 to %d of a-z, 0-9, _ and -",
                    name, USER_NAME_BYTES - 1);
    for (*which = AXIS_FIRST_PARAM; *which < AXIS_COUNT; ++*which) {
        char *own = names[*which - AXIS_FIRST_PARAM];
        if (!*own) snprintf(own, sizeof *names, PARAM_PREFIX "%s", name);
        axes[*which].name = own;
        if (same_word(param_name(*which), name)) return true;
    }
    return fail(why, "more than the limit of %d parameters, among all kernels", MAX_PARAMS);
}

const axis_values *user_kernel_param(const user_kernel *kernel, axis which) {
    for (size_t i = 0; i < kernel->param_count; i++)
        if (kernel->params[i].which == which) return &kernel->params[i];
    return NULL;
}

bool axis_values_have(const axis_values *list, int64_t value) {
    for (size_t i = 0; i < list->count; i++)
        if (list->values[i] == value) return true;
    return false;
}

void settle_params(bench_case *c) {
    const user_kernel *kernel = impls[c->impl].user;
    for (axis which = AXIS_FIRST_PARAM; kernel && kernel->is_known && which < AXIS_COUNT; which++) {
        const axis_values *param = user_kernel_param(kernel, which);
        if (!param || case_axis_number(c, which) == PARAM_UNSET)
            case_set_axis_number(c, which, param ? param->values[0] : PARAM_UNSET);
    }
}

bool params_are_valid(const bench_case *c, problem *why) {
    const user_kernel *kernel = impls[c->impl].user;
    for (size_t i = 0; kernel && i < kernel->param_count; i++) {
        const axis_values *param = &kernel->params[i];
        const int64_t value = case_axis_number(c, param->which);
        if (axis_values_have(param, value)) continue;
        problem_set(why, "%s has no %s of %" PRId64 ", only", kernel->name,
                    param_name(param->which), value);
        for (size_t j = 0; j < param->count; j++)
            problem_set(why, "%s%s %" PRId64, why->text, j ? "," : "", param->values[j]);
        return false;
    }
    return true;
}
