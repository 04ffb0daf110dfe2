# shellcheck shell=bash disable=SC2154 # setup.sh and .ci/run set the variables
# The stages of .ci/run. Each can run alone: it builds what it needs, unless that is built already.

shared=$root/../shared
if [[ -f $shared/data/layout_cases.tsv ]]; then
    export QCOLL_LAYOUT_CASES=$shared/data/layout_cases.tsv
fi
export PATH=$venv/bin:$PATH CMAKE_GENERATOR=Ninja
# Use ccache, since the wheel and the packages compile the same sources again from other folders.
export CMAKE_C_COMPILER_LAUNCHER=ccache CMAKE_CXX_COMPILER_LAUNCHER=ccache CCACHE_BASEDIR=$root
export QCOLL_CACHE=$root/build-backend
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1

stage_setup() {
    if [[ " $* " =~ \ (arm|lint)\  ]]; then
        as_root dpkg --add-architecture arm64
        set -- "$@" cross
    fi
    if [[ " $* " == *" bochs "* ]] && ! has_cpu_flag avx512vl; then set -- "$@" emulate; fi
    # packages.txt groups packages by job. Passing the stages' names ("$@") also installs the
    # packages of any job that is named after a stage.
    need build mpi python test seccomp ci "$@"
    need_python harness/commands/report/requirements.txt scripts/setup/requirements-test.txt
}

# Ends a stage that cannot run on this machine, and gives the reason.
skip_stage() {
    leave_out "$@"
    exit "$skipped"
}

has_cpu_flag() {
    grep -qw "$1" /proc/cpuinfo
}

# build_in FOLDER [CMAKE-OPTION]...: builds everything there, with tests and -Werror.
build_in() {
    build_dir=$root/$1
    configure -DQCOLL_TESTS=ON -DQCOLL_WERROR=ON "${@:2}"
    build all
}

run_ctest() {
    ctest --test-dir "$build_dir" --parallel 2 --output-on-failure --no-tests=error "$@"
}

# conform COMMAND ISA,...: checks a qcoll program against ../shared/conformance.py, an independent
# oracle that is kept outside the repository and may be absent.
conform() {
    if [[ -f $shared/conformance.py ]]; then
        python "$shared/conformance.py" "$1" --isa "$2"
    else
        leave_out "there is no outside oracle beside this checkout"
    fi
}

stage_test() {
    scripts/test -DQCOLL_WERROR=ON
}

# Compiles the torch backend with warnings as errors. A user's build does not use -Werror, so that a
# new warning from a newer torch cannot break it.
build_backend() {
    CXX="c++ -Wall -Wextra -Werror" python -m qcoll.build
}

stage_vllm() {
    scripts/ci/test-vllm
}

stage_torch() {
    need_python scripts/setup/requirements-torch.txt
    install_package
    python -c 'import torch, transformers' # fail if missing, or pytest would just skip tests
    build_backend
    pytest --numprocesses 2 kernels/python/tests/test_{torch,backend*}.py
    torchrun --standalone --nproc-per-node 2 kernels/tests/compat/api_torch_0_2.py
    scripts/ci/test-torch-suite \
        'test_(all_reduce|all_gather|all_to_all|reduce|broadcast|gather|scatter|barrier)|ParallelCPU$'
    pytest kernels/python/tests/test_evaluate*.py
    # On a real model, int8 must meet an accuracy bound that e2m1 misses.
    build_in build
    python -m qcoll.evaluate distilbert/distilgpt2 --ranks 4 --format int8,e2m1 --tokens 128 \
        -o build/accuracy.json
    build/qcoll tune --max-kl 0.01 --accuracy build/accuracy.json --elements 4K --workers 1 \
        --oversubscribe --repetitions 1 --min-time 0.001 -o build/accuracy.profile >build/tune.log
    grep 'int8/pt .* tuned' build/tune.log
    grep 'e2m1/mx .* over the bound' build/tune.log
    scripts/bench --model distilbert/distilgpt2 --tokens 160 --format int8 --group 128 \
        --max-kl 0.01 --repetitions 3 --oversubscribe -o build/model.json
    grep -c 'Prefill.*160.*768.*KL divergence' build/model.html
}

stage_manual() {
    need_python scripts/setup/requirements-torch.txt
    install_package
    build_backend
    build_in build
    scripts/ci/test-manual build
}

# Runs end-to-end scenarios from ../shared/cases. The scenarios that measure speed are left out,
# since timings are too noisy to pass or fail a test.
stage_cases() {
    local names=(
        data-npy public-run-bf16-scales public-run-fp4-as-i8 public-run-header-whitespace
        public-run-mxfp4-blocks public-run-per-channel-scales public-run-per-token-scales
        benchmark-environment compare-isa-auto fork-child-destroys hosts-rejoin-after-timeout
        output-bind-mount output-dev-stdout profiles-differ public-compare-merged-rows
        public-report-aggregates-only public-report-old-aggregates public-report-side-by-side
        public-topo-cpus-without-node public-topo-newer-xml result-too-large-to-read
        suspended-group sweep-closed-stderr sweep-early-ctrl-c sweep-hangup tune-closed-stdout
        tune-dry-run workers-after-rejoin workers-of-pinned-creator zero-copy-after-timeout
        zero-copy-mixed-in-place shape-range workers-all-skips-cores
    )
    [[ -f $shared/cases/run ]] || skip_stage "there are no cases beside this checkout"
    local file
    for file in "$shared"/cases/{defaults,torch,big-host,collectives}/*; do
        file=${file#"$shared"/cases/}
        [[ $file == */gate-own-kernel.* ]] || names+=("${file%.*}")
    done
    need_python scripts/setup/requirements-torch.txt
    install_package
    build_backend
    build_in build
    PYTHON=$venv/bin/python bash "$shared/cases/run" build "${names[@]}" | tee build/cases.log
    ! grep -q ' skipped: ' build/cases.log
}

stage_hosts() {
    build_in build
    OMPI_MCA_mpi_yield_when_idle=1 scripts/test-hosts --ranks-per-host 2 --rate none \
        build/tests/test_hosts
    scripts/test-hosts build/qcoll sweep configs/hosts.ini --elements 64K --repetitions 2 \
        -o build/hosts.json
    grep -q '"hosts": 2' build/hosts.json
    QCOLL_TEST_HOSTS=1 QCOLL_PROGRAM=$build_dir/qcoll pytest harness/tests/cli/test_hosts.py
}

stage_conformance() {
    [[ -f $shared/conformance.py ]] || skip_stage "there is no outside oracle beside this checkout"
    local isas=scalar
    if has_cpu_flag avx2; then isas+=,avx2; fi
    if has_cpu_flag avx512vl; then isas+=,avx512; fi
    build_in build
    conform build/qcoll $isas
}

# expect_isa ISA COMMAND...: runs a short sweep with COMMAND, which must give correct results and
# choose the instruction set ISA.
expect_isa() {
    local result=$build_dir/dispatch.json
    "${@:2}" sweep --op fused,quantize,all-reduce --format int8,e4m3 --in bf16 --elements 4K \
        --repetitions 1 --min-time 0.001 --oversubscribe -o "$result" >/dev/null
    diff <(echo "$1") <(sed -nE 's/.*"resolved_isa": ?"([a-z0-9]+)".*/\1/p' "$result" | sort -u)
}

# expect_refusal ISA COMMAND...: a sweep must refuse this instruction set with status 2.
expect_refusal() {
    local status=0
    "${@:2}" sweep --op fused --isa "$1" --dry-run || status=$?
    ((status == 2))
}

stage_dispatch() {
    build_in build
    expect_isa avx2 qemu-x86_64 -cpu Haswell,check=off build/qcoll
    qemu-x86_64 -cpu Haswell,check=off build/tests/test_kernels --quick --expect-best avx2
    expect_refusal avx512 qemu-x86_64 -cpu Haswell,check=off build/qcoll
    expect_isa scalar qemu-x86_64 -cpu Nehalem build/qcoll
    qemu-x86_64 -cpu Nehalem build/tests/test_kernels --quick --expect-best scalar
    expect_refusal avx2 qemu-x86_64 -cpu Nehalem build/qcoll
}

stage_lint() {
    scripts/ci/lint
}

# Open MPI is left out: it leaks, and TSan cannot see its synchronisation.
build_sanitized() {
    CC=clang CXX=clang++ CMAKE_BUILD_TYPE=Sanitize build_in "$1" -DQCOLL_SANITIZE="$2" \
        -DCMAKE_C_FLAGS_SANITIZE=-O1 -DQCOLL_MPI=OFF "${@:3}"
}

stage_asan() {
    build_sanitized build-asan address,undefined
    QCOLL_TEST_QUICK=1 run_ctest
    # The two ignored files spend minutes on large synthetic results, and other tests cover the same
    # C code.
    QCOLL_PROGRAM=$build_dir/qcoll pytest --numprocesses 2 harness/tests/cli \
        --ignore harness/tests/cli/test_report.py --ignore harness/tests/cli/test_big_host.py
}

stage_tsan() {
    build_sanitized build-tsan thread -DQCOLL_HARNESS=OFF
    # Run the tests that use threads. The `record` test starts a thread in a forked child, which
    # TSan allows only with die_after_fork=0.
    TSAN_OPTIONS=die_after_fork=0 run_ctest --tests-regex '^(api|example|failure|mismatch|neighbour|record|soak)$'
}

stage_arm() {
    build_in build-arm --toolchain scripts/cmake/aarch64.cmake
    # Skip the tests that are slow under an emulator and reach no Arm-specific code.
    QCOLL_TEST_QUICK=1 run_ctest --exclude-regex '^(checked|layout_laws|options|runner|shadow_oracle|tuner|verify)$'
    expect_isa neon qemu-aarch64 build-arm/qcoll
    grep -q '"isa_variant": "neon_bf16"' build-arm/dispatch.json
    # QEMU's default CPU has every extension, so also try Graviton 2's core, which lacks bf16, and a
    # Cortex-A53, which is Armv8.0.
    expect_isa neon qemu-aarch64 -cpu neoverse-n1 build-arm/qcoll
    grep -q '"isa_variant": "neon"' build-arm/dispatch.json
    qemu-aarch64 -cpu cortex-a53 build-arm/tests/test_kernels --quick --isa neon --expect-best neon
    conform "qemu-aarch64 build-arm/qcoll" neon
}

stage_bochs() {
    ! has_cpu_flag avx512vl || skip_stage "this host runs AVX-512 itself"
    build_in build
    scripts/ci/test-bochs build
}

stage_numa() {
    build_in build
    scripts/ci/test-numa build
}

stage_install() {
    scripts/ci/test-install
}

# Builds against the oldest supported libraries, which are those of Ubuntu 22.04 and RHEL 9.
stage_oldest() {
    local prefix=$root/build-oldest/libraries
    conda_program >/dev/null || skip_stage "it needs micromamba or conda"
    [[ -d $prefix ]] || conda_create "$prefix" benchmark=1.6.1 libhwloc=2.4
    PKG_CONFIG_PATH=$prefix/lib/pkgconfig build_in build-oldest -DQCOLL_MPI=OFF \
        -Dbenchmark_DIR="$prefix/lib/cmake/benchmark"
    ldd build-oldest/qcoll | grep "libhwloc.* $prefix/"
    run_ctest --tests-regex '^(gbench|placement|runner|this_machine)$'
    QCOLL_PROGRAM=$build_dir/qcoll pytest harness/tests/cli/test_{compat,topo}.py
}
