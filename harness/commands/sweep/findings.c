/* Reports wrong and failed cases. A bug usually shows in many, so only its first case is named. */
#include <string.h>

#include "base/units.h"
#include "commands/sweep/sweep.h"

/* Returns what failed or was wrong in the case, or NULL if it is fine. */
static const char *finding_of(const timed_case *timed) {
    if (timed->failure || !timed->count) return timed->failure;
    return timed->samples[timed->count - 1].first_wrong;
}

static void say_finding(const timed_case *timed, size_t others) {
    AUTO_FREE char *name = case_name(timed->what);
    AUTO_FREE char *more =
        others ? text_printf("\n  and the same in %zu more case%s", others, plural(others))
               : text_printf("%s", "");
    if (timed->failure) {
        say("%s\n  while timing %s%s", timed->failure, name, more);
        return;
    }
    const uint64_t wrong = timed->samples[timed->count - 1].wrong;
    say("%s wrong element%s in %s\n  %s%s", show_count(wrong).text, plural(wrong), name,
        finding_of(timed), more);
}

bool sweep_say_findings(const timed_case *cases, size_t count) {
    AUTO_FREE bool *said = allocate(count, sizeof *said);
    bool any = false;
    for (size_t i = 0; i < count; i++) {
        const char *finding = finding_of(&cases[i]);
        if (!finding || said[i]) continue;
        size_t others = 0;
        for (size_t j = i + 1; j < count; j++) {
            const char *other = finding_of(&cases[j]);
            if (!other || cases[j].what->impl != cases[i].what->impl || strcmp(finding, other) != 0)
                continue;
            said[j] = true;
            others++;
        }
        say_finding(&cases[i], others);
        any = true;
    }
    return any;
}
