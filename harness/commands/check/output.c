#include "commands/check/output.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/json.h"
#include "base/units.h"

enum { FORMAT_VERSION = 1, PRINTED_PER_KIND = 2 };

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
        AUTO_FREE char *text = qc_step_describe(&verdict->steps[call - 1]);
        printf("call %" PRIu32 ": %s\n", call, text);
    }
    const size_t rest = qc_verdict_count(verdict) - printed;
    if (rest) printf("--json lists %zu more of the same kinds.\n", rest);
}

void print_verdict(const qc_series *series, const qc_verdict *verdict) {
    const size_t count = qc_verdict_count(verdict);
    printf("impl:%s/ranks:%d/workers:%d/isa:%s", protocol_name(series), series->ranks,
           series->workers, qc_isa_names[series->isa]);
    if (series->hosts > 1) printf("/hosts:%d", series->hosts);
    printf(": %" PRIu32 " call%s, %" PRIu32 " give-up%s, %" PRIu64 " accesses, %s of shadow: ",
           verdict->calls_made, plural(verdict->calls_made), verdict->ranks_given_up,
           plural(verdict->ranks_given_up), verdict->accesses,
           show_bytes((double)verdict->shadow_bytes).text);
    if (!count) {
        printf("clean\n");
        return;
    }
    printf("%s%zu finding%s\n", verdict->more_findings ? "more than " : "", count, plural(count));
    if (series->hosts > 1) {
        printf("Each rank's host:");
        for (int rank = 0; rank < series->ranks; rank++)
            printf(" %d", verdict->host_of[rank]);
        printf("\n");
    }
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

/* Adds an index to a JSON object, or null if it is negative. */
static void put_index(json_object *object, const char *key, int64_t index) {
    put_value(object, key, index < 0 ? NULL : json_object_new_int64(index));
}

static json_object *party_json(const qc_verdict *verdict, const qc_party *party) {
    AUTO_FREE char *call = qc_step_describe(&verdict->steps[party->call - 1]);
    json_object *object = json_object_new_object();
    put_count(object, "rank", party->rank);
    put_index(object, "worker", party->worker);
    put_count(object, "call", party->call);
    put_index(object, "chunk", party->chunk);
    put_text(object, "action", party->action);
    put_text(object, "file", party->site.file);
    put_count(object, "line", party->site.line);
    put_text(object, "call_text", call);
    return object;
}

static json_object *finding_json(const qc_verdict *verdict, const qc_explained *finding) {
    json_object *object = json_object_new_object(), *parties = json_object_new_array();
    put_text(object, "kind", qc_kinds[finding->kind].name);
    if (finding->buffer[0]) {
        put_text(object, "buffer", finding->buffer);
        put_count(object, "buffer_rank", finding->owner);
        put_count(object, "first_byte", finding->first_byte);
        put_count(object, "bytes", finding->bytes);
    }
    for (int i = 0; i < finding->party_count; i++)
        json_object_array_add(parties, party_json(verdict, &finding->parties[i]));
    put_value(object, "parties", parties);
    put_text(object, "reason", finding->reason);
    return object;
}

json_object *series_json(const qc_series *series, const qc_verdict *verdict) {
    json_object *object = json_object_new_object();
    put_text(object, "impl", protocol_name(series));
    put_count(object, "ranks", series->ranks);
    put_count(object, "workers", series->workers);
    put_text(object, "isa", qc_isa_names[series->isa]);
    json_object *hosts = put_value(object, "host_of", json_object_new_array());
    for (int rank = 0; rank < series->ranks; rank++)
        json_object_array_add(hosts, json_object_new_int(verdict->host_of[rank]));
    put_count(object, "calls", verdict->calls_made);
    put_count(object, "give_ups", verdict->ranks_given_up);
    put_count(object, "accesses", verdict->accesses);
    put_count(object, "shadow_bytes", verdict->shadow_bytes);
    return object;
}

void print_check_json(int64_t seed, qc_fault fault, json_object *all_series,
                      const qc_verdict *last) {
    json_object *root = json_object_new_object(), *findings = json_object_new_array();
    for (int kind = 0; kind < QC_KIND_COUNT; kind++)
        for (size_t i = 0; i < last->counts[kind]; i++)
            json_object_array_add(findings, finding_json(last, &last->findings[kind][i]));
    put_count(root, "qcoll_format_version", FORMAT_VERSION);
    put_count(root, "seed", seed);
    if (fault) put_text(root, "inject", qc_fault_names[fault]);
    if (fault && last->faulty_rank != QC_EVERY_RANK)
        put_count(root, "inject_rank", last->faulty_rank);
    put_value(root, "series", json_object_get(all_series));
    put_value(root, "findings", findings);
    put_flag(root, "more_findings", last->more_findings);
    puts(json_object_to_json_string_ext(root, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED |
                                                  JSON_C_TO_STRING_NOSLASHESCAPE));
    json_object_put(root);
}
