# shellcheck shell=bash
# Sourced by the scripts: installs what a job needs, builds, and sets up Python.
#
# QCOLL_BUILD_DIR    where to build; default build/
# CMAKE_BUILD_TYPE   default Release
# QCOLL_SETUP        how to install packages: apt, conda or none; default apt if usable, else conda

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
build_dir=${QCOLL_BUILD_DIR:-$root/build}
venv=$root/.venv
# shellcheck source=scripts/setup/conda.sh
source "$root/scripts/setup/conda.sh"

say() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
}

# leave_out REASON: reports that a check was skipped, here and in the summary of .ci/run.
leave_out() {
    say "NOT RUN: $*"
    echo "$*" >>"${QCOLL_LEFT_OUT:-/dev/null}"
}

# Prints the comment at the top of the script that is running.
usage() {
    sed -n '2,/^[^#]/s/^# \?//p' "$0"
}

is_present() {
    local name=${1#*:}
    case $1 in
    command:*) command -v "$name" ;;
    module:*) pkg-config --exists "$name" ;;
    python:*) python3 -c "import $name" ;;
    header:*) [[ -e $(python3 -c 'import sysconfig as s; print(s.get_path("include"))')/$name ]] ;;
    deb:*) [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$name") == installed ]] ;;
    esac &>/dev/null
}

# packages_for apt|conda all|missing JOB...: prints the packages that packages.txt lists for each
# JOB, such as "build" or "test", by their apt or conda names. "missing" omits the installed ones.
packages_for() {
    local installer=$1 which=$2 job probe apt conda
    shift 2
    # shellcheck disable=SC2034 # apt and conda are read through ${!installer}
    while read -r job probe apt conda; do
        [[ " $* " == *" $job "* ]] || continue
        [[ $which == all ]] || ! is_present "$probe" || continue
        tr , '\n' <<<"${!installer}"
    done <"$root/scripts/setup/packages.txt" | sort -u | sed '/^-$/d' | xargs
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

apt_install() {
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
    say "installing with apt-get: $*"
    # Ignore a failed update: one unreachable repository makes it fail, though the others still
    # work.
    as_root "${apt[@]}" update >&2 || true
    as_root "${apt[@]}" install --no-install-recommends "$@" >/dev/null
}

can_use_apt() {
    command -v apt-get >/dev/null || return 1
    ((EUID == 0)) && return
    command -v sudo >/dev/null || return 1
    sudo -n true 2>/dev/null && return
    [[ -t 0 ]] || return 1
    say "asking sudo for the right to install: $*"
    sudo -v
}

choose_installer() {
    if [[ -n ${QCOLL_SETUP:-} ]]; then
        echo "$QCOLL_SETUP"
    elif ! conda_is_active && can_use_apt "$@"; then
        echo apt
    elif conda_program >/dev/null; then
        echo conda
    fi
}

# need JOB...: installs whatever packages.txt lists for these jobs. Fails if some are still missing.
need() {
    local missing
    read -ra missing < <(packages_for apt missing "$@")
    ((${#missing[@]})) || return 0
    case $(choose_installer "${missing[@]}") in
    apt) apt_install "${missing[@]}" || true ;;
    conda) conda_install "$@" || true ;;
    esac
    hash -r
    read -ra missing < <(packages_for apt missing "$@")
    ((${#missing[@]})) || return 0
    say "these packages are missing (by their Debian and Ubuntu names): ${missing[*]}"
    say "have them installed, or put micromamba or conda on the PATH, and run this again"
    return 2
}

# need_to_build JOB...: installs the packages for the build and these jobs, and MPI if possible.
need_to_build() {
    need build mpi "$@" && return
    [[ -z $(packages_for apt missing build "$@") ]] || return 2
    say "MPI is optional: going on without it"
}

# configure [CMAKE-OPTION]...: configures $build_dir.
configure() {
    # Clear a cache made without conda, or CMake would keep the old compiler and libraries.
    if conda_is_active && ! grep -qsF "$conda_dir" "$build_dir/CMakeCache.txt"; then
        rm -rf "$build_dir/CMakeCache.txt" "$build_dir/CMakeFiles"
    fi
    cmake -S "$root" -B "$build_dir" -DCMAKE_BUILD_TYPE="${CMAKE_BUILD_TYPE:-Release}" "$@" \
        >/dev/null
}

# build [TARGET]: builds in $build_dir, and shows the log only on failure.
build() {
    local log=$build_dir/build.log
    say "building in $build_dir, with the progress in $log"
    cmake --build "$build_dir" --parallel "$(nproc)" --target "${1:-all}" &>"$log" && return
    tail -n 100 "$log" >&2
    return 2
}

# need_python REQUIREMENTS...: installs the packages of these requirements files into .venv, and
# puts .venv first on the PATH.
need_python() {
    local file installed
    if ! "$venv/bin/python" -c 'import pip' 2>/dev/null; then
        need python && python3 -m venv --clear "$venv" || return 2
    fi
    PATH=$venv/bin:$PATH
    for file; do
        installed=$venv/installed-${file//\//-}
        cmp -s "$root/$file" "$installed" && continue
        say "installing into $venv: $(sed 's/#.*//' "$root/$file" | xargs)"
        python -m pip install --quiet --requirement "$root/$file" >&2 || return 2
        cp "$root/$file" "$installed"
    done
}

# torch_of PYTHON: prints PYTHON's version tag, such as cpython-312, and the folder that holds its
# torch. It does not import torch, which is slow.
torch_of() {
    "$1" -c 'import importlib.util, pathlib, sys
print(sys.implementation.cache_tag, pathlib.Path(importlib.util.find_spec("torch").origin).parents[1])
' 2>/dev/null
}

# Makes torch and Transformers available in .venv. If the user's python3 has torch and is the same
# Python version, .venv reuses that torch instead of downloading one.
need_torch() {
    local tag='' folder='' packages
    read -r tag folder < <(torch_of python3) || true
    need_python || return
    if ! torch_of python >/dev/null; then
        if [[ $tag == "$(python -c 'import sys; print(sys.implementation.cache_tag)')" ]]; then
            say "using the torch in $folder"
            packages=$(python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
            echo "$folder" >"$packages/torch.pth"
        else
            say "found no torch, so pip will now fetch it, which is several gigabytes"
        fi
    fi
    need_python scripts/setup/requirements-torch.txt
}

install_package() {
    say "installing the Python package into $venv"
    python -m pip install --quiet --config-settings=build-dir="$build_dir-wheel" "$root"
}

if conda_is_active; then conda_activate; fi
