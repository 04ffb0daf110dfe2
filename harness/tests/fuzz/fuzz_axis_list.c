/* A letter picks the axis, from A on. The rest is tried as a list and as one value. */
#include "cases/options/axis_list.h"
#include "fuzz.h"
#include "machine/machine.h"

static void value_reads_back(axis which, const char *text) {
    problem why;
    bench_case first = default_case, second = first;
    if (!case_set_axis(&first, which, text, &why)) return;
    char *written = case_axis_text(&first, which);
    require(case_set_axis(&second, which, written, &why));
    require(case_compare_axis(&first, &second, which) == 0);
    free(written);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    if (!bytes) return 0;
    const axis which = (uint8_t)(data[0] - 'A') % AXIS_COUNT;
    char *text = input_text(data + 1, bytes - 1);
    problem why = {""};
    sweep_spec sweep = {0};
    axis_list *list = &sweep.lists[which];
    if (axis_list_parse(list, which, text, place_is_valid, &why))
        require(list->count >= 1 && list->values <= MAX_LIST_VALUES);
    else
        require(why.text[0]);
    value_reads_back(which, text);
    sweep_clear(&sweep);
    free(text);
    return 0;
}
