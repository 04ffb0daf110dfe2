/* Reports wrong and failed cases. Of the cases with the same fault, only the first is named. */
#include <string.h>

#include "base/units.h"
#include "commands/sweep/sweep.h"

static void say_finding(const result_row *row, size_t others) {
    AUTO_FREE char *more =
        others ? text_printf("\n  and the same in %zu more case%s", others, plural(others))
               : text_printf("%s", "");
    if (row->error)
        say("%s\n  while timing %s%s", row->error, row->name, more);
    else
        say("%s wrong element%s in %s\n  %s%s", show_count(row->wrong).text, plural(row->wrong),
            row->name, row->first_wrong, more);
}

static bool has_same_finding(const result_row *row, const result_row *other) {
    return result_row_reason(other) && row->axes->values.impl == other->axes->values.impl &&
           !strcmp(result_row_reason(row), result_row_reason(other));
}

bool sweep_say_findings(const result_file *file) {
    AUTO_FREE bool *said = allocate(file->count, sizeof *said);
    bool any = false;
    for (size_t i = 0; i < file->count; i++) {
        if (!result_row_reason(&file->rows[i]) || said[i]) continue;
        size_t others = 0;
        for (size_t j = i + 1; j < file->count; j++) {
            if (!has_same_finding(&file->rows[i], &file->rows[j])) continue;
            said[j] = true;
            others++;
        }
        say_finding(&file->rows[i], others);
        any = true;
    }
    return any;
}
