/* Explains findings: names the ranks, workers and buffers involved, and gives the reason. */
#include <stdio.h>
#include <string.h>

#include "commands/check/checked/run.h"
#include "platform/sizes.h"

const qc_kind_info qc_kinds[QC_KIND_COUNT] = {
    [QC_OUT_OF_BOUNDS] = {"out-of-bounds", "The bytes are past the end of the memory.", false},
    [QC_RESULT_OVERLAP] = {"output-overlap", "Two workers write the same output.", false},
    [QC_WRITE_WRITE] = {"write-write-race", .is_race = true},
    [QC_READ_WRITE] = {"read-write-race", .is_race = true},
    [QC_WRITE_READ] = {"write-read-race", .is_race = true},
    [QC_NEVER_WRITTEN] = {"unwritten-read", "Nothing has written these bytes.", false},
    [QC_STALE] = {"stale-read", "These bytes are left from an earlier call.", false},
    [QC_RESULT_MISSING] = {"output-unwritten", "No worker wrote this part of the output.", false},
    [QC_DEADLOCK] = {.name = "deadlock"},
    [QC_PACKET_MISUSE] = {.name = "packet-misuse"},
    [QC_FAILED_CALL] = {.name = "failed-call"},
    [QC_WRONG_RESULT] = {"wrong-result",
                         "Within these bytes the output differs from that of the scalar kernels.",
                         false},
};

#define EXPLAIN(finding, ...) snprintf((finding)->reason, sizeof((finding)->reason), __VA_ARGS__)

size_t qc_verdict_count(const qc_verdict *verdict) {
    size_t count = 0;
    for (int kind = 0; kind < QC_KIND_COUNT; kind++)
        count += verdict->counts[kind];
    return count;
}

/* Cuts a source path to its last folder and file name. The rest of the path depends on where qcoll
 * was built. */
static qc_site shortened(qc_site site) {
    const char *name = site.file ? strrchr(site.file, '/') : NULL;
    const char *folder = name ? memrchr(site.file, '/', (size_t)(name - site.file)) : NULL;
    return (qc_site){folder ? folder + 1 : site.file, site.line};
}

static void add_party(qc_explained *finding, qc_party party) {
    party.site = shortened(party.site);
    finding->parties[finding->party_count++] = party;
}

/* Adds a finding for the caller to fill in. Returns NULL if the list for its kind is full. */
static qc_explained *add_finding(qc_run *run, int kind) {
    qc_verdict *verdict = run->verdict;
    if (verdict->counts[kind] == QC_KEPT_FINDINGS) {
        verdict->more_findings = true;
        return NULL;
    }
    qc_explained *finding = &verdict->findings[kind][verdict->counts[kind]++];
    finding->kind = kind;
    if (qc_kinds[kind].reason) EXPLAIN(finding, "%s", qc_kinds[kind].reason);
    return finding;
}

static void set_bytes(qc_explained *finding, const qc_buffer *buffer, qc_bytes bytes) {
    char *name = finding->buffer;
    const size_t room = sizeof finding->buffer;
    if (buffer->slot >= 0)
        snprintf(name, room, "%s %d of worker %d", buffer->name, buffer->slot, buffer->worker);
    else if (buffer->worker >= 0)
        snprintf(name, room, "%s of worker %d", buffer->name, buffer->worker);
    else
        snprintf(name, room, "%s", buffer->name);
    finding->owner = qc_region_rank(bytes.region);
    finding->first_byte = bytes.first - qc_min(bytes.first, buffer->bytes.first);
    finding->bytes = bytes.count;
}

static void locate(qc_run *run, qc_explained *finding, uint32_t call, qc_bytes bytes) {
    const qc_buffer buffer = qc_run_buffer(run, call, bytes);
    set_bytes(finding, &buffer, bytes);
}

/* ---- Findings from the hooks and the callers ---- */

void qc_note_out_of_bounds(qc_run *run, const qc_actor *actor, const qc_buffer *buffer,
                           qc_bytes bytes) {
    qc_explained *finding = run->abandoned ? NULL : add_finding(run, QC_OUT_OF_BOUNDS);
    if (!finding) return;
    add_party(finding, actor->party);
    if (!buffer) {
        EXPLAIN(finding, "The %zu bytes are in no window and in no tensor of the call.",
                bytes.count);
    } else if (qc_bytes_hold(buffer->bytes, bytes)) {
        set_bytes(finding, buffer, bytes);
        EXPLAIN(finding, "A call may only read this buffer.");
    } else {
        const size_t end = buffer->bytes.first + buffer->bytes.count;
        const size_t inside = qc_min(end - qc_min(end, bytes.first), bytes.count - 1);
        set_bytes(finding, buffer,
                  (qc_bytes){bytes.region, bytes.first + inside, bytes.count - inside});
        EXPLAIN(finding, "The buffer has only %zu bytes.", buffer->bytes.count);
    }
}

void qc_note_packet_misuse(qc_run *run, const qc_actor *actor, const char *reason) {
    qc_explained *finding = run->abandoned ? NULL : add_finding(run, QC_PACKET_MISUSE);
    if (!finding) return;
    add_party(finding, actor->party);
    EXPLAIN(finding, "%s", reason);
}

void qc_note_deadlock(qc_run *run, const qc_actor *waiter) {
    qc_explained *finding = add_finding(run, QC_DEADLOCK);
    if (!finding) return;
    qc_bytes flag;
    if (!qc_ranks_locate(&run->ranks, waiter->party.rank, (const void *)waiter->waits_for,
                         sizeof *waiter->waits_for, &flag)) {
        add_party(finding, waiter->party);
        EXPLAIN(finding, "A packet from another host does not come, and no thread can run.");
        return;
    }
    locate(run, finding, waiter->party.call, flag);
    const qc_actor *owner = qc_actor_of(run, finding->owner, waiter->party.worker);
    if (owner->party.site.file) add_party(finding, owner->party);
    add_party(finding, waiter->party);
    EXPLAIN(finding, "The flag holds %u, which is not the awaited value, and no thread can run.",
            (unsigned)atomic_load(waiter->waits_for));
}

void qc_note_failed_call(qc_run *run, const qc_actor *caller) {
    qc_explained *finding = add_finding(run, QC_FAILED_CALL);
    if (!finding) return;
    add_party(finding, caller->party);
    EXPLAIN(finding, "The call failed: %s.", qc_last_error());
}

void qc_note_wrong_result(qc_run *run, const qc_actor *caller, qc_bytes bytes) {
    qc_explained *finding = add_finding(run, QC_WRONG_RESULT);
    if (!finding) return;
    locate(run, finding, caller->party.call, bytes);
    add_party(finding, caller->party);
}

/* ---- Findings from shadow memory ---- */

static qc_party party_of(const qc_run *run, const qc_access *access) {
    qc_party party = run->actors[access->thread].party;
    party.call = access->round;
    party.chunk = access->label;
    party.site = access->site;
    party.action = access->streaming ? "streams" : access->write ? "writes" : "reads";
    return party;
}

static void explain_race(qc_explained *finding, const qc_finding *race) {
    const char *earlier = race->earlier.write ? "write" : "read";
    const char *later = race->later.write ? "write" : "read";
    const qc_party *first = &finding->parties[0], *second = &finding->parties[1];
    const qc_site relaxed = shortened(race->relaxed);
    if (race->gap == QC_GAP_NO_FENCE)
        EXPLAIN(finding,
                "Rank %d needs a fence between its streaming stores and the release that leads "
                "to the %s.",
                first->rank, later);
    else if (race->gap == QC_GAP_RELAXED)
        EXPLAIN(finding,
                "A flag leads from the %s to the %s, but %s:%d uses it with relaxed order: an "
                "edge needs a release store and an acquire load.",
                earlier, later, relaxed.file, relaxed.line);
    else if (first->rank == second->rank)
        EXPLAIN(finding, "No flag, fork or join of rank %d's threads orders the %s before the %s.",
                first->rank, earlier, later);
    else
        EXPLAIN(finding,
                "No flag that rank %d releases after its %s is acquired by rank %d before its %s, "
                "directly or through others.",
                first->rank, earlier, second->rank, later);
}

static void explain_hazard(qc_run *run, const qc_finding *hazard) {
    qc_explained *finding = add_finding(run, hazard->hazard);
    if (!finding) return;
    finding->gap = hazard->gap;
    locate(run, finding, hazard->later.round, hazard->bytes);
    if (hazard->has_earlier) add_party(finding, party_of(run, &hazard->earlier));
    add_party(finding, party_of(run, &hazard->later));
    if (qc_kinds[hazard->hazard].is_race) explain_race(finding, hazard);
}

void qc_explain_hazards(qc_run *run) {
    for (int hazard = 0; hazard < QC_HAZARD_COUNT; hazard++)
        for (size_t i = 0; i < run->findings.counts[hazard]; i++)
            explain_hazard(run, &run->findings.kept[hazard][i]);
    run->verdict->more_findings |= run->findings.dropped > 0;
}
