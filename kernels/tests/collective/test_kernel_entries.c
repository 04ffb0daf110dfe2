/* A collective passes on to its kernels what the profile has for them. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "collective/comm.h"

static const char entries[] = "kernel op=quantize ranks=1 workers=1 in=bf16 out=int8/pt\n"
                              "elements=1K..4K prefetch=off block=512 store=stream\n"
                              "kernel op=fused ranks=1 workers=1 in=int8/pt out=fp32\n"
                              "elements=1K..4K prefetch=2K block=1K store=stream\n"
                              "end\n";

static void each_step_takes_its_own_entry(void **state) {
    (void)state;
    const int file = memfd_create("profile", 0);
    dprintf(file, "qcoll-profile 2\nversion %s\ncpu %s\nisa scalar\n%s", qc_version(),
            qc_cpu_info()->name, entries);
    char path[32], name[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    snprintf(name, sizeof name, "kernel-entries-%d", getpid());
    const qc_comm_options options = {sizeof options, .name = name, .ranks = 1, .isa = QC_ISA_SCALAR,
                                     .profile = path};
    qc_comm *comm;
    assert_int_equal(qc_comm_create(&options, &comm), QC_OK);
    close(file);

    qc_call call = {sizeof call, .elements = 2048, .input_type = QC_BF16, .output_type = QC_FP32,
                    .format.codes = QC_INT8};
    assert_int_equal(qc_plan_call(comm, QC_ALL_REDUCE, &call), QC_OK);
    assert_int_equal(comm->plan->stage_hints,
                     qc_blocking_hints((qc_blocking){QC_PREFETCH_OFF, 512}));
    assert_int_equal(comm->plan->output_hints, qc_blocking_hints((qc_blocking){2048, 1024}));

    call.elements = 512;
    assert_int_equal(qc_plan_call(comm, QC_ALL_REDUCE, &call), QC_OK);
    assert_int_equal(comm->plan->stage_hints | comm->plan->output_hints, 0);
    qc_comm_destroy(comm);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_step_takes_its_own_entry)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
