# shellcheck shell=bash disable=SC2154 # root is set by setup.sh
# The set-up without root: compilers and libraries from conda-forge, in .conda/ in the checkout.

conda_dir=$root/.conda
inih_repository=${QCOLL_INIH_REPOSITORY:-https://github.com/benhoyt/inih.git}
inih_release=58

conda_program() {
    command -v micromamba || command -v "${MAMBA_EXE:-mamba}" || command -v "${CONDA_EXE:-conda}"
}

# conda_create PREFIX PACKAGE...: makes that environment, or adds to it.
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

# Unpacking Debian's packages needs no root, and apt checks their signatures as usual.
inih_from_apt() {
    local apt=(apt-get -qq -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD/cache")
    command -v apt-get >/dev/null || return 1
    say "conda-forge lacks inih: unpacking libinih-dev into $conda_dir"
    mkdir -p lists/partial cache
    "${apt[@]}" update >&2
    "${apt[@]}" download libinih-dev >&2 && dpkg-deb --extract libinih-dev*.deb . &&
        cp usr/include/ini.h "$conda_dir/include" && cp usr/lib/*/libinih.a "$conda_dir/lib"
}

inih_from_source() {
    say "conda-forge lacks inih: building r$inih_release from $inih_repository"
    git -c advice.detachedHead=false clone --quiet --depth 1 --branch "r$inih_release" \
        "$inih_repository" inih && gcc -O2 -fPIC -c inih/ini.c &&
        gcc-ar rcs "$conda_dir/lib/libinih.a" ini.o && cp inih/ini.h "$conda_dir/include"
}

conda_add_inih() (
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    cd "$scratch" || return
    inih_from_apt || inih_from_source || return
    printf '%s\n' "Name: inih" "Description: INI parser" "Version: 0" \
        "Cflags: -I\${pcfiledir}/../../include" "Libs: -L\${pcfiledir}/.. -linih" \
        >"$conda_dir/lib/pkgconfig/inih.pc"
)

# Everything comes from conda-forge, not only what is missing: its libraries need its compilers.
conda_install() {
    local packages
    read -ra packages < <(packages_for conda all build "$@")
    # The default sysroot is older than the C library functions that qcoll calls.
    packages+=("sysroot_linux-$(uname -m | sed s/x86_64/64/)=2.28")
    conda_create "$conda_dir" "${packages[@]}" || return
    conda_activate
    is_present module:inih || conda_add_inih
}
