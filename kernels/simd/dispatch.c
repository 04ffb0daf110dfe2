#include <pthread.h>

#include "simd/float_mode.h"
#include "simd/tables.h"

const char *const qc_isa_names[] = {"auto", "scalar", "avx2", "avx512", "neon", NULL};

static qc_kernels tables[QC_ISA_NEON + 1];
static const qc_kernels *available[QC_ISA_NEON + 1];

/* Call from the slowest instruction set to the fastest. */
static qc_kernels *add_table(qc_isa isa) {
    tables[isa].isa = isa;
    available[isa] = available[QC_ISA_AUTO] = &tables[isa];
    return &tables[isa];
}

static void fill_tables(void) {
    const qc_float_mode caller = qc_enter_float_mode();
    qc_fill_scalar(add_table(QC_ISA_SCALAR));
    qc_leave_float_mode(caller);
}

const qc_kernels *qc_kernels_for(qc_isa isa) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_tables);
    return (unsigned)isa <= QC_ISA_NEON ? available[isa] : NULL;
}
