#include "data/verify.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "data/element.h"
#include "format/codec.h"

enum { POISON = 0xFF, SHOWN_TERMS = 8, SHOWN_ULPS = 64 };

typedef struct verifier {
    const inputs *from;
    const operands *o;
    tolerance allowed;
    wrong_elements wrong;
    size_t first_index; /* the lowest index of a wrong element so far */
    size_t expected_count;
    block expected;
    block raw;
    block terms[]; /* the current block of each input that is summed */
} verifier;

void poison_output(const operands *o, tensor buffer, size_t guard_bytes) {
    const tensor end = tensor_at(buffer, o->output, o->group, o->buffer_elements);
    memset(buffer.data, POISON, (size_t)(end.data - buffer.data) + guard_bytes);
    memset(buffer.scales, POISON, (size_t)(end.scales - buffer.scales) + guard_bytes);
}

static uint64_t count_broken_guards(const operands *o, int rank, tensor output) {
    qc_routes routes;
    routes_of(o, rank, &routes);
    const size_t rest = o->in_place ? o->buffer_elements - output_offset(o, rank)
                                    : qc_extent(routes.receives, o->ranks);
    const tensor end = tensor_at(output, o->output, o->group, rest);
    uint64_t broken = 0;
    for (size_t i = 0; i < GUARD_BYTES; i++)
        broken += (uint64_t)(end.data[i] != POISON) + (end.scales[i] != POISON);
    return broken;
}

/* Makes one block of input `source` as the op sees it. If a collective quantizes its input before
 * sending, the block is quantized too. */
static size_t make_term(verifier *v, int source, size_t first, block *term) {
    const operands *o = v->o;
    if (o->summed == o->input || !o->op->is_collective)
        return inputs_block(v->from, o, source, first, block_tensor(term));
    const size_t count = inputs_block(v->from, o, source, first, block_tensor(&v->raw));
    qc_kernels_for(QC_ISA_SCALAR)
        ->quantize[o->summed][o->input](term->data, term->scales, v->raw.data, count, o->group,
                                        o->mx_rule, 0);
    return count;
}

/* Computes into `v->expected` the output for the block that starts at element `first`, and returns
 * the block's length. An op that does not sum reads only input number `source`. */
static size_t make_expected(verifier *v, int source, size_t first) {
    const operands *o = v->o;
    qc_source terms[QC_MAX_RANKS];
    size_t count = 0;
    for (int i = 0; i < (o->op->sums ? o->sources : 1); i++) {
        count = make_term(v, o->op->sums ? i : source, first, &v->terms[i]);
        terms[i] = source_of(block_tensor(&v->terms[i]));
    }
    if (o->sum == QC_SUM_PER_HOST)
        sum_per_host(o, terms, count, v->expected.data);
    else
        o->op->apply(qc_kernels_for(QC_ISA_SCALAR), o, block_tensor(&v->expected), terms, count, 0);
    return v->expected_count = count;
}

static verifier *new_verifier(const inputs *from, const operands *o) {
    verifier *v = allocate(1, sizeof *v + (size_t)o->sources * sizeof(block));
    v->from = from;
    v->o = o;
    return v;
}

size_t expected_block(const inputs *from, const operands *o, int source, size_t first, tensor to) {
    AUTO_FREE verifier *v = new_verifier(from, o);
    const size_t count = make_expected(v, source, first);
    tensor_copy(to, block_tensor(&v->expected), o->output, o->group, count);
    return count;
}

static element term_at(const verifier *v, int term, size_t index) {
    const operands *o = v->o;
    return element_at(block_tensor((block *)&v->terms[term]),
                      o->op->is_collective ? o->summed : o->input, o->group, index);
}

/* Returns whether adding the terms in another order could explain the error. In any order, each
 * addition errs by at most half an ulp of |term 1| + |term 2| + ... */
static bool fits_another_order(const verifier *v, size_t index, element got, element due) {
    double magnitudes = 0;
    for (int i = 0; i < v->o->sources; i++)
        magnitudes += fabs(term_at(v, i, index).value);
    const double error = fabs(got.value - due.value);
    const double epsilon = due.encoding == QC_PLAIN_FP64 ? DBL_EPSILON : FLT_EPSILON;
    return isfinite(error) && error <= v->o->sources * epsilon * magnitudes;
}

/* Returns the largest magnitude among the terms that are summed into an element. Errors are
 * measured in ulps of this term, since a sum that nearly cancels keeps its terms' rounding
 * errors. */
static double largest_term(const verifier *v, size_t index) {
    double largest = 0;
    for (int i = 0; v->o->op->sums && i < v->o->sources; i++) {
        const element term = term_at(v, i, index);
        /* A rotated format, such as int8r, decodes each element from all the codes of its group. So
         * use the largest value that a group can decode to. */
        const bool is_rotated = qc_types[qc_encodings[term.encoding].type].is_rotated;
        const double value = is_rotated ? INT8_MAX * sqrt(v->o->group) : term.value;
        largest = fmax(largest, fabs(value * term.scale));
    }
    return largest;
}

/* Returns whether `got` is within the tolerance of `due`, which is element `index` of
 * `v->expected`. */
static bool is_right(const verifier *v, element got, element due, size_t index) {
    return same_element(got, due) ||
           (v->allowed.ulps && ulps_apart(got, due, largest_term(v, index)) <= v->allowed.ulps) ||
           (v->allowed.any_order && fits_another_order(v, index, got, due));
}

/* Returns the largest input magnitude in an element's group, or NaN if the group has a NaN. */
static float group_amax(const verifier *v, size_t index) {
    const size_t start = index - index % v->o->group;
    float amax = 0;
    for (size_t i = start; i < qc_min(start + v->o->group, v->expected_count); i++) {
        const float magnitude = (float)fabs(term_at(v, 0, i).value);
        if (isnan(magnitude) || magnitude > amax) amax = magnitude;
    }
    return amax;
}

static void describe_wrong(verifier *v, element got, element due, size_t index) {
    const operands *o = v->o;
    problem *text = &v->wrong.first;
    problem_set(text, "element %zu is %s, and should be %s", v->first_index, show_element(got).text,
                show_element(due).text);
    const double ulps = ulps_apart(got, due, largest_term(v, index));
    if (ulps > 0 && ulps < SHOWN_ULPS)
        problem_set(text, "%s: %.0f ulp%s off", text->text, ceil(ulps), ulps > 1 ? "s" : "");
    const int bits = qc_encodings[o->output].element_bits;
    if (!is_quantized(o->output) && got.bits == UINT64_MAX >> (64 - bits))
        problem_set(text, "%s: it seems never to have been written", text->text);

    const int terms = o->op->sums ? o->sources : 1;
    problem_set(text, "%s; its input%s", text->text, terms > 1 ? "s are" : " is");
    for (int i = 0; i < terms && i < SHOWN_TERMS; i++)
        problem_set(text, "%s%s %s", text->text, i ? "," : "",
                    show_element(term_at(v, i, index)).text);
    if (terms > SHOWN_TERMS) problem_set(text, "%s and %d more", text->text, terms - SHOWN_TERMS);
    if (o->op->gives == GIVES_CODES)
        problem_set(text, "%s, in a group whose amax is %.9g", text->text, group_amax(v, index));
}

/* Compares `count` elements of `got` with those of `v->expected` that start at index `skip`. `got`
 * starts at element `position` of the output. */
static void compare(verifier *v, tensor got, size_t position, size_t skip, size_t count) {
    const operands *o = v->o;
    const tensor due = tensor_at(block_tensor(&v->expected), o->output, o->group, skip);
    if (!memcmp(got.data, due.data, qc_data_bytes(o->output, count)) &&
        !memcmp(got.scales, due.scales, qc_scale_bytes(o->output, o->group, count)))
        return;
    for (size_t i = 0; i < count; i++) {
        const element came = element_at(got, o->output, o->group, i);
        const element right = element_at(due, o->output, o->group, i);
        if (is_right(v, came, right, skip + i)) continue;
        if (v->wrong.count++ && position + i > v->first_index) continue;
        v->first_index = position + i;
        describe_wrong(v, came, right, skip + i);
    }
}

/* Checks the output for the input block at element `first`. Inputs repeat after inputs_period()
 * elements, so the same expected values check each repeat of the block too. Skips elements outside
 * `part`, the range of the input that this output covers. */
static void check_block(verifier *v, int source, size_t first, qc_part part, tensor output) {
    const operands *o = v->o;
    const size_t count = make_expected(v, source, first), end = part.input_first + part.count;
    for (size_t at = first; at < end && at + count <= o->elements; at += inputs_period(v->from)) {
        const size_t start = qc_max(at, part.input_first);
        const size_t position = part.output_first + start - part.input_first;
        compare(v, tensor_at(output, o->output, o->group, position), position, start - at,
                qc_min(at + count, end) - start);
    }
}

static void check_part(verifier *v, int source, qc_part part, tensor output) {
    if (!part.count) return;
    const size_t start = part.input_first - part.input_first % BLOCK_ELEMENTS,
                 end = part.input_first + part.count;
    const size_t period_end = qc_min(start + inputs_period(v->from), end);
    for (size_t first = start; first < period_end; first += BLOCK_ELEMENTS)
        check_block(v, source, first, part, output);

    const size_t short_block = v->o->elements - v->o->elements % BLOCK_ELEMENTS;
    if (short_block >= period_end && short_block < end)
        check_block(v, source, short_block, part, output);
}

wrong_elements find_wrong(const inputs *from, const operands *o, int rank, tensor output,
                          tolerance allowed) {
    AUTO_FREE verifier *v = new_verifier(from, o);
    v->allowed = allowed;
    for (int giver = 0; giver < o->ranks; giver++)
        if (!o->op->sums || giver == rank)
            check_part(v, giver, part_between(o, giver, rank), output);
    return v->wrong;
}

wrong_elements verify_output(const inputs *from, const operands *o, int rank, tensor output,
                             tolerance allowed) {
    wrong_elements wrong = find_wrong(from, o, rank, output, allowed);
    const uint64_t broken = count_broken_guards(o, rank, output);
    if (broken && !wrong.count) problem_set(&wrong.first, "bytes past the output were written");
    wrong.count += broken;
    return wrong;
}
