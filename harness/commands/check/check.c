#include "commands/check/check.h"

#include "base/units.h"
#include "commands/check/cases.h"

static bool check_series(const qc_series *series, qc_fault fault, size_t shadow_limit_bytes,
                         qc_verdict *verdict, problem *why) {
    if (qc_check(series, fault, shadow_limit_bytes, verdict) == QC_OK) return true;
    if (!verdict->shadow_exhausted)
        return fail(why, "cannot check %d ranks of %d workers: %s", series->ranks, series->workers,
                    qc_last_error());
    return fail(why,
                "shadow memory reached its limit of %s with %d ranks of %d workers, so there "
                "is no verdict; raise --shadow-limit, or use larger chunks or fewer workers",
                show_bytes((double)shadow_limit_bytes).text, series->ranks, series->workers);
}

int check_all(request *asked, const check_settings *settings, qc_fault fault) {
    problem why;
    series_list list;
    AUTO_FREE qc_verdict *verdict = allocate(1, sizeof *verdict);
    json_object *all_series = json_object_new_array();
    bool ok = plan_series(asked, (size_t)settings->calls, (int)settings->hosts, &list, &why);
    for (size_t i = 0; ok && i < list.count && !qc_verdict_count(verdict); i++) {
        const qc_series *series = &list.items[i];
        qc_verdict_free(verdict);
        ok = check_series(series, fault, (size_t)settings->shadow_limit_bytes, verdict, &why);
        if (!ok) break;
        json_object_array_add(all_series, series_json(series, verdict));
        if (!settings->json) print_verdict(series, verdict);
        fflush(stdout);
    }

    const int status = !ok ? refuse(&why) : qc_verdict_count(verdict) ? EXIT_FINDING : EXIT_FINE;
    if (ok && settings->json) print_check_json(asked->seed, fault, all_series, verdict);
    if (ok && !settings->json) print_check_summary(asked->seed, fault, verdict);
    if (status == EXIT_FINE && fault)
        say("%s did no harm in these calls; fix fewer axes, so that more calls reach it",
            qc_fault_names[fault]);
    json_object_put(all_series);
    qc_verdict_free(verdict);
    series_list_free(&list);
    return status;
}
