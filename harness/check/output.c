#include "check/output.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/units.h"

enum { FORMAT_VERSION = 1, PRINTED_PER_KIND = 2, CALL_TEXT_BYTES = 256 };

static const char *protocol_name(const qc_series *series) {
    return series->protocol == QC_PROTOCOL_REFERENCE ? "reference" : "qcoll";
}

/* ---- Text ---- */

static void print_party(const qc_party *party) {
    printf("    rank %d", party->rank);
    if (party->worker == QC_CALLER)
        printf("'s caller");
    else
        printf(", worker %d", party->worker);
    printf(", call %" PRIu32, party->call);
    if (party->chunk != QC_NO_CHUNK) printf(", chunk %" PRId64, party->chunk);
    printf(": %s at %s:%d\n", party->action, party->site.file, party->site.line);
}

static void print_finding(const qc_explained *finding) {
    printf("\n%s", qc_kinds[finding->kind].name);
    if (finding->buffer[0])
        printf(": rank %d's %s, bytes %zu..%zu (%zu)", finding->owner, finding->buffer,
               finding->first_byte, finding->first_byte + finding->bytes - 1, finding->bytes);
    printf("\n");
    for (int i = 0; i < finding->party_count; i++)
        print_party(&finding->parties[i]);
    printf("    %s\n", finding->reason);
}

static size_t count_printed(const qc_verdict *verdict, int kind) {
    return verdict->counts[kind] < PRINTED_PER_KIND ? verdict->counts[kind] : PRINTED_PER_KIND;
}

static bool is_mentioned(const qc_verdict *verdict, uint32_t call) {
    for (int kind = 0; kind < QC_KIND_COUNT; kind++)
        for (size_t i = 0; i < count_printed(verdict, kind); i++)
            for (int party = 0; party < verdict->findings[kind][i].party_count; party++)
                if (verdict->findings[kind][i].parties[party].call == call) return true;
    return false;
}

static void print_findings(const qc_verdict *verdict) {
    size_t printed = 0;
    for (int kind = 0; kind < QC_KIND_COUNT; kind++)
        for (size_t i = 0; i < count_printed(verdict, kind); i++, printed++)
            print_finding(&verdict->findings[kind][i]);
    printf("\n");
    for (uint32_t call = 1; call <= verdict->calls_made; call++) {
        if (!is_mentioned(verdict, call)) continue;
        char text[CALL_TEXT_BYTES];
        qc_step_describe(&verdict->steps[call - 1], text, sizeof text);
        printf("call %" PRIu32 ": %s\n", call, text);
    }
    const size_t rest = qc_verdict_count(verdict) - printed;
    if (rest) printf("--json lists %zu more of the same kinds.\n", rest);
}

void print_verdict(const qc_series *series, const qc_verdict *verdict) {
    const size_t count = qc_verdict_count(verdict);
    printf("impl:%s/ranks:%d/workers:%d/isa:%s: %" PRIu32 " call%s, %" PRIu32 " give-up%s, %" PRIu64
           " accesses, %s of shadow: ",
           protocol_name(series), series->ranks, series->workers, qc_isa_names[series->isa],
           verdict->calls_made, plural(verdict->calls_made), verdict->ranks_given_up,
           plural(verdict->ranks_given_up), verdict->accesses,
           show_bytes((double)verdict->shadow_bytes).text);
    if (!count) {
        printf("clean\n");
        return;
    }
    printf("%s%zu finding%s\n", verdict->more_findings ? "more than " : "", count, plural(count));
    print_findings(verdict);
}

void print_check_summary(int64_t seed, qc_fault fault, const qc_verdict *last) {
    if (!qc_verdict_count(last)) {
        printf("No findings with seed %" PRId64 ".\n", seed);
        return;
    }
    if (fault && last->faulty_rank == QC_EVERY_RANK)
        printf("%s was planted in every rank.\n", qc_fault_names[fault]);
    else if (fault)
        printf("%s was planted in rank %d.\n", qc_fault_names[fault], last->faulty_rank);
    printf("To repeat this, give the same axes and --seed %" PRId64 ".\n", seed);
}

/* ---- JSON ---- */

static void add_number(json_object *object, const char *key, int64_t number) {
    json_object_object_add(object, key, json_object_new_int64(number));
}

/* Null if negative. */
static void add_index(json_object *object, const char *key, int64_t index) {
    json_object_object_add(object, key, index < 0 ? NULL : json_object_new_int64(index));
}

static void add_text(json_object *object, const char *key, const char *text) {
    json_object_object_add(object, key, json_object_new_string(text));
}

static json_object *party_json(const qc_verdict *verdict, const qc_party *party) {
    char call[CALL_TEXT_BYTES];
    qc_step_describe(&verdict->steps[party->call - 1], call, sizeof call);
    json_object *object = json_object_new_object();
    add_number(object, "rank", party->rank);
    add_index(object, "worker", party->worker);
    add_number(object, "call", party->call);
    add_index(object, "chunk", party->chunk);
    add_text(object, "action", party->action);
    add_text(object, "file", party->site.file);
    add_number(object, "line", party->site.line);
    add_text(object, "call_text", call);
    return object;
}

static json_object *finding_json(const qc_verdict *verdict, const qc_explained *finding) {
    json_object *object = json_object_new_object(), *parties = json_object_new_array();
    add_text(object, "kind", qc_kinds[finding->kind].name);
    if (finding->buffer[0]) {
        add_text(object, "buffer", finding->buffer);
        add_number(object, "buffer_rank", finding->owner);
        add_number(object, "first_byte", (int64_t)finding->first_byte);
        add_number(object, "bytes", (int64_t)finding->bytes);
    }
    for (int i = 0; i < finding->party_count; i++)
        json_object_array_add(parties, party_json(verdict, &finding->parties[i]));
    json_object_object_add(object, "parties", parties);
    add_text(object, "reason", finding->reason);
    return object;
}

json_object *series_json(const qc_series *series, const qc_verdict *verdict) {
    json_object *object = json_object_new_object();
    add_text(object, "impl", protocol_name(series));
    add_number(object, "ranks", series->ranks);
    add_number(object, "workers", series->workers);
    add_text(object, "isa", qc_isa_names[series->isa]);
    add_number(object, "calls", verdict->calls_made);
    add_number(object, "give_ups", verdict->ranks_given_up);
    add_number(object, "accesses", (int64_t)verdict->accesses);
    add_number(object, "shadow_bytes", (int64_t)verdict->shadow_bytes);
    return object;
}

void print_check_json(int64_t seed, qc_fault fault, json_object *all_series,
                      const qc_verdict *last) {
    json_object *root = json_object_new_object(), *findings = json_object_new_array();
    for (int kind = 0; kind < QC_KIND_COUNT; kind++)
        for (size_t i = 0; i < last->counts[kind]; i++)
            json_object_array_add(findings, finding_json(last, &last->findings[kind][i]));
    add_number(root, "qcoll_format_version", FORMAT_VERSION);
    add_number(root, "seed", seed);
    if (fault) add_text(root, "inject", qc_fault_names[fault]);
    if (fault && last->faulty_rank != QC_EVERY_RANK)
        add_number(root, "inject_rank", last->faulty_rank);
    json_object_object_add(root, "series", json_object_get(all_series));
    json_object_object_add(root, "findings", findings);
    json_object_object_add(root, "more_findings", json_object_new_boolean(last->more_findings));
    puts(json_object_to_json_string_ext(root, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED |
                                                  JSON_C_TO_STRING_NOSLASHESCAPE));
    json_object_put(root);
}
