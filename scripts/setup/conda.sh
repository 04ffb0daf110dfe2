# shellcheck shell=bash disable=SC2154 # root is set by setup.sh
# The set-up without root: compilers and libraries from conda-forge, in .conda/ in the checkout.

conda_dir=$root/.conda

conda_program() {
    command -v micromamba || command -v "${MAMBA_EXE:-mamba}" || command -v "${CONDA_EXE:-conda}"
}

# conda_create PREFIX PACKAGE...: installs packages into the environment PREFIX, creating it if
# needed.
conda_create() {
    local action=create
    if [[ -d $1/conda-meta ]]; then action=install; fi
    say "installing from conda-forge into $1: ${*:2}"
    "$(conda_program)" "$action" --yes --quiet --prefix "$1" --override-channels \
        --channel conda-forge "${@:2}" >&2 </dev/null
}

conda_is_active() {
    [[ -x $conda_dir/bin/cmake ]]
}

conda_activate() {
    export PATH=$conda_dir/bin:$PATH CC=gcc CXX=g++ OMPI_CC=gcc CMAKE_PREFIX_PATH=$conda_dir
    export PKG_CONFIG_LIBDIR=$conda_dir/lib/pkgconfig:$conda_dir/share/pkgconfig
    unset PKG_CONFIG_PATH
}

# conda_install JOB...: installs the packages that packages.txt lists for "build" and for each JOB,
# such as "test". It installs even those that the system has, since conda-forge's libraries need
# conda-forge's compilers.
conda_install() {
    local packages
    read -ra packages < <(packages_for conda all build "$@")
    # Ask for glibc 2.28, since the default sysroot lacks some C library functions that qcoll calls.
    packages+=("sysroot_linux-$(uname -m | sed s/x86_64/64/)=2.28")
    conda_create "$conda_dir" "${packages[@]}" || return
    conda_activate
}
