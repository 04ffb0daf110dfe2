#include "simd/exchange.h"

#include "platform/sizes.h"
#include "simd/tables.h"

/* What the separate kernels do at once. It is whole groups, and stays in L1 between them. */
enum { PIECE = 2048 };

/* How many of `count` elements lie from `first` to `end`. */
static size_t count_within(size_t count, size_t first, size_t end) {
    return qc_min(count, end) - qc_min(count, first);
}

static size_t lead_of(const qc_kernels *kernels, const qc_exchange *x) {
    return qc_exchange_lead(kernels->has_short_lead, x->count, x->peers->offered_count);
}

SPECIALISED void take_slots(const qc_exchange *x, size_t first, size_t end) {
    const qc_encoding sent = x->sent.encoding;
    const size_t bytes = qc_float_bytes(x->output_type);
    const qc_exchange_peer *const peers_end = x->peers + x->peer_count;
    for (const qc_exchange_peer *peer = x->peers; x->sums && first < x->count && peer < peers_end;
         peer++) {
        if (!first && sent >= QC_FIRST_QUANTIZED)
            qc_take_lines(peer->part + x->scales_offset,
                          qc_scale_bytes(sent, x->sent.group, x->count));
        qc_take_lines(peer->part + qc_data_bytes(sent, first),
                      qc_data_bytes(sent, count_within(x->count, first, end)));
    }
    for (const qc_exchange_peer *peer = x->peers; x->relays && peer < peers_end; peer++)
        qc_take_lines(peer->results + first * bytes,
                      count_within(peer->collected_count, first, end) * bytes);
}

static qc_source part_from(const qc_exchange *x, const qc_exchange_peer *peer, size_t first) {
    return qc_source_from(&x->sent, (qc_source){peer->part, peer->part + x->scales_offset}, first);
}

/* Puts elements of the input into the form in which they are sent. */
static void stage(const qc_kernels *kernels, const qc_exchange *x, qc_source to, qc_source input,
                  size_t first, size_t count) {
    const qc_coding *sent = &x->sent;
    void *codes = (void *)to.data, *scales = (void *)to.scales;
    if (x->quantizes) {
        const uint8_t *floats = (const uint8_t *)input.data + first * qc_float_bytes(x->input_type);
        kernels->quantize[sent->encoding][x->input_type](codes, scales, floats, count, sent->group,
                                                         sent->mx_rule, x->stage_hints);
        return;
    }
    const qc_source from = qc_source_from(sent, input, first);
    const size_t scale_bytes = qc_scale_bytes(sent->encoding, sent->group, count);
    kernels->copy(codes, from.data, qc_data_bytes(sent->encoding, count), x->stage_hints);
    if (scale_bytes) kernels->copy(scales, from.scales, scale_bytes, 0);
}

static void sum_piece(const qc_kernels *kernels, const qc_exchange *x, void *out, size_t first,
                      size_t count, unsigned hints) {
    _Alignas(QC_CACHE_LINE) uint8_t codes[PIECE];
    float scales[PIECE / QC_MIN_GROUP];
    qc_source inputs[QC_MAX_RANKS];
    for (int i = 0; i < x->peer_count; i++)
        inputs[i + (i >= x->rank)] = part_from(x, &x->peers[i], first);
    if (x->quantizes) {
        inputs[x->rank] = (qc_source){codes, scales};
        stage(kernels, x, inputs[x->rank], x->input, first, count);
    } else {
        inputs[x->rank] = qc_source_from(&x->sent, x->input, first);
    }
    const int ranks = x->peer_count + 1;
    qc_reduce(kernels, &x->sent, out, x->output_type, inputs, ranks, x->averages ? ranks : 1, count,
              hints);
}

static void make_result(const qc_kernels *kernels, const qc_exchange *x, size_t first,
                        size_t count) {
    const size_t offset = first * qc_float_bytes(x->output_type);
    const size_t bytes = count * qc_float_bytes(x->output_type);
    /* Not read back from the output, which may have left the cache. */
    uint8_t *sums = (x->relays ? x->peers->results : x->output) + offset;
    if (x->sums)
        sum_piece(kernels, x, sums, first, count, x->hints & ~(x->relays ? QC_HINT_STREAM : 0u));

    const uint8_t *result = x->sums ? sums : (const uint8_t *)x->input.data + offset;
    for (int i = 0; x->relays && i < x->peer_count; i++)
        if (result != x->peers[i].results + offset)
            kernels->copy(x->peers[i].results + offset, result, bytes, 0);
    if (result != x->output + offset) kernels->copy(x->output + offset, result, bytes, x->hints);
}

__attribute__((noinline)) static void
exchange_piece(const qc_kernels *kernels, const qc_exchange *x, size_t first, size_t end) {
    const size_t bytes = qc_float_bytes(x->output_type);
    const qc_exchange_peer *const peers_end = x->peers + x->peer_count;
    take_slots(x, first + lead_of(kernels, x), end + lead_of(kernels, x));
    for (const qc_exchange_peer *peer = x->peers; peer < peers_end; peer++)
        if (first < peer->collected_count)
            kernels->copy(peer->collected + first * bytes, peer->results + first * bytes,
                          count_within(peer->collected_count, first, end) * bytes, x->hints);
    if (first < x->count) make_result(kernels, x, first, count_within(x->count, first, end));
    for (const qc_exchange_peer *peer = x->peers; peer < peers_end; peer++)
        if (first < peer->offered_count)
            stage(kernels, x, part_from(x, peer, first), peer->offered, first,
                  count_within(peer->offered_count, first, end));
}

/* The least count beyond an element, or SIZE_MAX. */
static size_t next_end(const qc_exchange *x, size_t first) {
    size_t end = x->count > first ? x->count : SIZE_MAX;
    for (const qc_exchange_peer *peer = x->peers; peer < x->peers + x->peer_count; peer++) {
        if (peer->offered_count > first) end = qc_min(end, peer->offered_count);
        if (peer->collected_count > first) end = qc_min(end, peer->collected_count);
    }
    return end;
}

/* As at the start of a call. The copy kernel is slower to start than a merged loop, and then
 * faster. */
static bool only_copies_offers(const qc_exchange *x) {
    bool collects = false;
    for (int i = 0; x->relays && i < x->peer_count; i++)
        collects |= x->peers[i].collected_count != 0;
    return !x->quantizes && !x->count && !collects && x->peers->offered_count > PIECE;
}

void qc_start_exchange(const qc_kernels *kernels, const qc_exchange *x) {
    take_slots(x, 0, lead_of(kernels, x));
}

void qc_run_exchange(const qc_kernels *kernels, const qc_exchange *x) {
    qc_exchange_fn *merged = x->input_type == x->output_type && !(x->averages && x->count)
                                 ? kernels->exchange[x->sent.encoding][x->output_type]
                                 : NULL;
    const size_t unit = qc_max(x->sent.group, QC_EXCHANGE_TILE);
    if (only_copies_offers(x)) {
        for (const qc_exchange_peer *peer = x->peers; peer < x->peers + x->peer_count; peer++)
            if (peer->offered_count)
                stage(kernels, x, part_from(x, peer, 0), peer->offered, 0, peer->offered_count);
        return;
    }
    for (size_t first = 0, end; (end = next_end(x, first)) != SIZE_MAX;) {
        const size_t whole = end & -unit;
        if (merged && first < whole && (first = merged(x, first, whole)) == whole) continue;
        /* What is left is a short unit, or values that the merged loop refuses. */
        const size_t piece = merged && first == whole ? unit : PIECE;
        exchange_piece(kernels, x, first, first + piece);
        first += piece;
    }
}
