/* A config file, through to its cases and their names. */
#include <stdlib.h>

#include "cases/options/parse.h"
#include "fuzz.h"
#include "machine/machine.h"
#include "results/result_reader.h"

enum { NAMES_CHECKED = 8 };

static host_view described_host(void) {
    static machine *host;
    setenv("HWLOC_SYNTHETIC", "pack:2 numa:2 core:3 pu:2", 1);
    if (!host) host = machine_open(&(problem){0});
    return (host_view){.host = host};
}

static void name_reads_back(const bench_case *c) {
    problem why;
    if (!case_is_valid(c, &why)) return;
    result_row row = {.name = case_name(c)};
    row_name_parse(&row, false);
    const row_axes own = row_axes_of_case(c);
    require(row.axes && !row.other_axes);
    require(!memcmp(&own.given, &row.axes->given, sizeof own.given));
    require(case_compare(&own.values, &row.axes->values) == 0);
    case_normalize(&row.axes->values);
    require(case_compare(c, &row.axes->values) == 0);
    text_list_free(&row.parts);
    free(row.axes);
    free(row.name);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    static const command sweep = {.name = "sweep", .takes = ~0U};
    const program all = {(const command *[]){&sweep, NULL}, place_is_valid};
    char *argv[] = {"qcoll", "sweep", input_file(data, bytes), NULL};

    problem why = {""};
    request asked;
    case_list list = {0};
    if (request_parse(&all, &sweep, 3, argv, NULL, &asked, &why) &&
        request_expand(&asked, described_host(), &list, &why)) {
        for (size_t i = 0; i < list.count; i += list.count / NAMES_CHECKED + 1)
            name_reads_back(&list.cases[i]);
        free(list.cases);
    } else {
        require(why.text[0]);
    }
    request_free(&sweep, &asked);
    return 0;
}
