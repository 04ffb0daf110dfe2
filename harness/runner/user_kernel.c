#include "runner/user_kernel.h"

#include <stdio_ext.h>
#include <string.h>
#include <unistd.h>

#include "cases/axes.h"
#include "cases/baselines/kernel_file.h"
#include "runner/call.h"

/* Standard output may carry the result, so a kernel prints to standard error. What the parent had
 * yet to write is dropped. */
static void divert_output(void) {
    __fpurge(stdout);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    setvbuf(stdout, NULL, _IONBF, 0);
}

static const qc_kernel *kernel_of(const bench_case *c, problem *why) {
    static const qc_kernel *loaded[IMPL_COUNT];
    if (loaded[c->impl]) return loaded[c->impl];
    divert_output();
    return loaded[c->impl] = kernel_file_load(impls[c->impl].user->path, why);
}

bool describe_user_kernel(const bench_case *c, kernel_description *found, problem *why) {
    const qc_kernel *kernel = kernel_of(c, why);
    if (!kernel) return false;
    for (const qc_kernel_param *param = kernel->params; param && param->name; param++) {
        if (found->param_count == MAX_KERNEL_PARAMS)
            return fail(why,
                        "it has more than the limit of %d parameters; does their list end "
                        "with a NULL name?",
                        MAX_KERNEL_PARAMS);
        param_text *text = &found->params[found->param_count++];
        const char *values = param->values ? param->values : "";
        if (strlen(values) >= sizeof text->values)
            return fail(why, "the values of '%.60s' are over the limit of %zu characters",
                        param->name, sizeof text->values - 1);
        snprintf(text->name, sizeof text->name, "%s", param->name);
        snprintf(text->values, sizeof text->values, "%s", values);
    }
    return true;
}

bool user_call_prepare(user_call *user, const bench_case *c, problem *why) {
    const user_kernel *known = impls[c->impl].user;
    for (size_t i = 0; i < known->param_count; i++)
        user->params[i] = case_axis_number(c, known->params[i].which);
    const operands o = operands_of(c);
    const qc_kernels *own = qc_kernels_for(c->isa); /* a described machine may have any */
    user->call = (qc_kernel_call){
        .op = o.op->kernel_op,
        .input_type = qc_encodings[o.input].type,
        .output_type = qc_encodings[o.output].type,
        .format = c->format,
        .isa = own ? own->isa : c->isa,
        .input_count = o.sources,
        .params = user->params,
    };
    user->kernel = kernel_of(c, why);
    return user->kernel != NULL;
}

bool user_call_is_accepted(const user_call *user, size_t elements) {
    qc_kernel_call call = user->call;
    call.elements = elements;
    return user->kernel->accepts(&call);
}

bool ask_user_kernel(const bench_case *c, bool *accepted, problem *why) {
    user_call user;
    if (!user_call_prepare(&user, c, why)) return false;
    const call_lengths lengths = kernel_call_lengths(c);
    *accepted =
        user_call_is_accepted(&user, lengths.usual) && user_call_is_accepted(&user, lengths.last);
    return true;
}

void user_call_run(const user_call *user, const operands *o, const buffers *at, size_t first,
                   size_t elements) {
    qc_kernel_input sources[QC_MAX_RANKS];
    for (int i = 0; i < o->sources; i++) {
        const tensor in = tensor_at(at->inputs[i], o->input, o->group, first);
        sources[i] = (qc_kernel_input){in.data, is_quantized(o->input) ? in.scales : NULL};
    }
    const tensor out = tensor_at(at->output, o->output, o->group, first);
    qc_kernel_call call = user->call;
    call.elements = elements;
    call.inputs = sources;
    call.output = out.data;
    call.output_scales = is_quantized(o->output) ? out.scales : NULL;
    user->kernel->run(&call);
}
