/* Writes the inputs of checked calls, which differ by call and rank, and compares their outputs
 * with those of the scalar kernels. Expected results are computed from regenerated inputs, since a
 * faster rank may already have overwritten its real input. */
#include <string.h>

#include "commands/check/checked/run.h"
#include "data/verify.h"
#include "transport/access.h"

/* Inputs repeat after this many elements, so the slow oracle computes only one period of a
 * result. */
enum { PERIOD = 13 * BLOCK_ELEMENTS };

inputs qc_draw_values(uint64_t seed) {
    inputs values = {seed, .pool_elements = PERIOD};
    inputs_select(&values, VALUES_HEAVY_TAILED); /* so that groups get different scales */
    return values;
}

static operands operands_of_step(const qc_run *run, const qc_step *step) {
    operands o = qc_step_operands(step, run->ranks.count);
    o.host_of = run->verdict->host_of;
    return o;
}

static inputs inputs_of_call(const qc_run *run, uint32_t call) {
    inputs values = run->values;
    /* Rank r's input starts (r + 1) * skew elements further into the pool of random values, so each
     * call gets different inputs. */
    values.skew = 2 * (size_t)call + 1;
    return values;
}

void qc_write_input(qc_run *run, const qc_party *party, const qc_tensors *tensors) {
    qc_run_access(run, tensors->input, (qc_access){.site = QC_HERE, .write = true});
    qc_run_access(run, tensors->scales, (qc_access){.site = QC_HERE, .write = true});
    const inputs values = inputs_of_call(run, party->call);
    const operands o = operands_of_step(run, qc_step_of(run, party->call));
    /* A rank may have no input, as in a broadcast from another. */
    if (!tensors->input.count) return;
    inputs_fill(&values, &o, party->rank,
                (tensor){qc_ranks_address(&run->ranks, tensors->input),
                         qc_ranks_address(&run->ranks, tensors->scales)});
}

/* Returns a call's expected result: the sum, or for an op that only moves data, all inputs end to
 * end. Each rank's output is compared with parts of this result. */
static const uint8_t *result_of(qc_run *run, uint32_t call) {
    uint8_t *result = run->results + call % 2 * run->ranks.largest_result_bytes;
    if (run->results_call[call % 2] == call) return result;
    run->results_call[call % 2] = call;
    const inputs values = inputs_of_call(run, call);
    const operands o = operands_of_step(run, qc_step_of(run, call));
    for (int rank = 0; rank < (o.op->sums ? 1 : run->ranks.count); rank++) {
        uint8_t *floats = result + qc_data_bytes(o.output, (size_t)rank * o.elements);
        fill_by_blocks(expected_block, o.output, &values, &o, rank, (tensor){floats, floats});
    }
    return result;
}

static void compare_bytes(qc_run *run, const qc_actor *caller, qc_bytes output,
                          const uint8_t *wanted) {
    const uint8_t *got = qc_ranks_address(&run->ranks, output);
    if (memcmp(got, wanted, output.count) == 0) return;

    size_t first = 0, end = output.count;
    while (got[first] == wanted[first])
        first++;
    while (got[end - 1] == wanted[end - 1])
        end--;
    qc_note_wrong_result(run, caller, (qc_bytes){output.region, output.first + first, end - first});
}

void qc_read_output(qc_run *run, const qc_actor *caller, qc_bytes output) {
    const qc_step *step = qc_step_of(run, caller->party.call);
    const operands o = operands_of_step(run, step);
    const qc_op_info *op = o.routes;
    const int rank = caller->party.rank, ranks = run->ranks.count;
    const size_t elements = step->call.elements, size = qc_type_bytes(step->call.output_type, 1);
    for (int giver = 0; giver < ranks; giver++) {
        const qc_part part = part_between(&o, giver, rank);
        if (!part.count || (op->sums && giver != rank)) continue;
        const qc_bytes bytes = {output.region, output.first + part.output_first * size,
                                part.count * size};
        /* In place, a rank's own part is there already, so the call need not write it. */
        const bool was_there = !op->sums && giver == rank && qc_step_is_in_place(step, ranks, rank);
        qc_run_access(run, bytes, (qc_access){.site = QC_HERE, .result = !was_there});

        const size_t first = (op->sums ? 0 : (size_t)giver * elements) + part.input_first;
        compare_bytes(run, caller, bytes, result_of(run, caller->party.call) + first * size);
    }
}
