#include "commands/check/checked/buffers.h"

#include "collective/plan.h"

/* Tensors are this far apart, so that a small overrun of one does not land in the next. */
enum { GAP_BYTES = 256 };

static qc_bytes after(qc_bytes previous, size_t count) {
    return (qc_bytes){previous.region, previous.first + qc_whole_lines(previous.count) + GAP_BYTES,
                      count};
}

static qc_bytes within(qc_bytes whole, size_t offset, size_t count) {
    return (qc_bytes){whole.region, whole.first + offset, count};
}

qc_tensors qc_tensors_place(const qc_step *step, int ranks, int rank, size_t shared_offset) {
    qc_plan plan = {0};
    rank_counts counts;
    const operands o = qc_step_operands(step, ranks);
    const qc_call call = call_of_rank(&o, step->call, rank, &counts);
    (void)qc_plan_types(&plan, step->op, &call, (qc_seat){rank, ranks}, 1);
    const bool zero_copy = qc_step_is_zero_copy(step, rank);
    const qc_bytes own = {qc_private_region(rank), 0, 0};
    const qc_bytes start = zero_copy ? (qc_bytes){qc_window_region(rank), shared_offset, 0} : own;

    qc_tensors tensors = {.input = within(start, 0, plan.input_bytes)};
    tensors.scales = after(tensors.input, plan.scales_bytes);
    if (!qc_step_is_in_place(step, ranks, rank)) {
        tensors.output = after(zero_copy ? own : tensors.scales, plan.output_bytes);
    } else {
        const qc_in_place starts = qc_in_place_of(&plan.routes, rank);
        const size_t bytes = plan.element_bytes;
        tensors.output = within(start, starts.output_first * bytes, plan.output_bytes);
        tensors.input = within(start, starts.input_first * bytes, plan.input_bytes);
        tensors.scales = start;
    }
    return tensors;
}

size_t qc_tensors_end(const qc_tensors *tensors, int region) {
    const qc_bytes all[] = {tensors->input, tensors->scales, tensors->output};
    size_t end = 0;
    for (size_t i = 0; i < sizeof all / sizeof all[0]; i++)
        if (all[i].region == region) end = qc_max(end, all[i].first + all[i].count);
    return end;
}

static qc_buffer nearest_tensor(const qc_tensors *tensors, qc_bytes bytes) {
    const qc_buffer all[] = {{tensors->output, "output", -1, -1, false},
                             {tensors->input, "input", -1, -1, true},
                             {tensors->scales, "scales", -1, -1, true}};
    qc_buffer nearest = {{bytes.region, 0, 0}, "unused memory", -1, -1, false};
    for (size_t i = 0; i < sizeof all / sizeof all[0]; i++) {
        const qc_bytes one = all[i].bytes;
        if (qc_bytes_hold(one, bytes)) return all[i];
        if (one.region == bytes.region && one.count && one.first <= bytes.first &&
            one.first >= nearest.bytes.first)
            nearest = all[i];
    }
    return nearest;
}

qc_buffer qc_buffer_at(const qc_windows *windows, const qc_tensors *tensors, qc_bytes bytes) {
    const int region = bytes.region, rank = windows->rank;
    const uint8_t *window = qc_window(windows, rank);
    const size_t ring = bytes.first / windows->ring_bytes;
    const size_t buffer = (size_t)(qc_window_buffer(windows, rank) - window);
    if (region == qc_private_region(qc_region_rank(region)) || bytes.first >= buffer) {
        if (tensors) return nearest_tensor(tensors, bytes);
        return (qc_buffer){
            {region, buffer, windows->buffer_bytes}, "staging buffer", -1, -1, false};
    }
    for (int slot = QC_RING_SLOTS - 1; slot >= 0; slot--) {
        const size_t first = (size_t)(qc_window_short_slot(windows, rank, slot) - window);
        if (first <= bytes.first)
            return (qc_buffer){{region, first, QC_SHORT_SLOT_BYTES}, "short slot", 0, slot, false};
    }

    const int worker = (int)qc_min(ring, (size_t)windows->workers - 1);
    for (int slot = QC_RING_SLOTS - 1; slot >= 0; slot--) {
        const size_t first = (size_t)(qc_window_slot(windows, rank, worker, slot) - window);
        if (first <= bytes.first)
            return (qc_buffer){{region, first, windows->slot_bytes}, "slot", worker, slot, false};
    }
    const qc_bytes page = {region, ring * windows->ring_bytes, QC_CONTROL_BYTES};
    return (qc_buffer){page, "control page", worker, -1, false};
}
