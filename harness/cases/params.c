#include "cases/params.h"

#include <inttypes.h>
#include <string.h>

#include "cases/axes.h"
#include "cases/options/axis_list.h"

bool is_user_name(const char *text) {
    return *text && strlen(text) < USER_NAME_BYTES && !text[strspn(text, USER_NAME_LETTERS)];
}

bool axis_values_have(const axis_values *list, int64_t value) {
    FOR_EACH (listed, list->values, list->count)
        if (*listed == value) return true;
    return false;
}

const char *param_name(axis which) {
    return axes[which].name + strlen(PARAM_PREFIX);
}

bool param_add(const char *name, axis *which, problem *why) {
    static char names[MAX_PARAMS][sizeof PARAM_PREFIX + USER_NAME_BYTES];
    if (!is_user_name(name))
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

static const axis_values *find_param(const param_list *list, axis which) {
    FOR_EACH (param, list->items, list->count)
        if (param->which == which) return param;
    return NULL;
}

static bool parse_values(const char *text, axis_values *param, problem *why) {
    sweep_spec spec = {0};
    axis_list *list = &spec.lists[param->which];
    bool done = axis_list_parse(list, param->which, text, NULL, why) &&
                (list->values <= MAX_PARAM_VALUES ||
                 fail(why, "more than the limit of %d values", MAX_PARAM_VALUES));
    FOR_EACH (item, list->items, list->count) {
        done =
            done && (item->last != WORD_ALL || fail(why, "'all' is for --param; list the values"));
        for (int64_t value = item->first; done && value <= item->last;
             value = range_next(value, item->last, item->step))
            if (!axis_values_have(param, value)) param->values[param->count++] = value;
    }
    sweep_clear(&spec);
    return done;
}

bool param_list_add(param_list *list, const char *name, const char *values, problem *why) {
    if (list->count == MAX_KERNEL_PARAMS)
        return fail(
            why,
            "it has more than the limit of %d parameters; does their list end with a NULL name?",
            MAX_KERNEL_PARAMS);
    axis_values param = {0};
    if (!param_add(name, &param.which, why)) return false;
    if (find_param(list, param.which)) return fail(why, "it has two parameters named %s", name);
    if (!parse_values(values, &param, why))
        return fail(why, "its parameter %s: %s", name, why->text);
    snprintf(list->names[list->count], USER_NAME_BYTES, "%s", name);
    list->items[list->count++] = param;
    return true;
}

bool impl_set_params(case_impl impl, const param_list *list, problem *why) {
    static param_list kept[IMPL_COUNT];
    kept[impl] = *list;
    for (size_t i = 0; i < list->count; i++)
        if (!param_add(list->names[i], &kept[impl].items[i].which, why)) return false;
    impls[impl].params = &kept[impl];
    return true;
}

const axis_values *impl_param(case_impl impl, axis which) {
    return impls[impl].params ? find_param(impls[impl].params, which) : NULL;
}

void settle_params(bench_case *c) {
    for (axis which = AXIS_FIRST_PARAM; impls[c->impl].params && which < AXIS_COUNT; which++) {
        const axis_values *param = impl_param(c->impl, which);
        if (!param || case_axis_number(c, which) == PARAM_UNSET)
            case_set_axis_number(c, which, param ? param->values[0] : PARAM_UNSET);
    }
}

bool params_are_valid(const bench_case *c, problem *why) {
    for (axis which = AXIS_FIRST_PARAM; which < AXIS_COUNT; which++) {
        const axis_values *param = impl_param(c->impl, which);
        const int64_t value = case_axis_number(c, which);
        if (!param || axis_values_have(param, value)) continue;
        problem_set(why, "%s has no %s of %" PRId64 ", only", impls[c->impl].name,
                    param_name(which), value);
        for (size_t i = 0; i < param->count; i++)
            problem_set(why, "%s%s %" PRId64, why->text, i ? "," : "", param->values[i]);
        return false;
    }
    return true;
}
