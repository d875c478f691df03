#!/bin/sh
# Installs whatever `make run` or `make test` needs and is missing. Silent and quick when nothing is.
set -eu
cd "$(dirname "$0")/.."
purpose=$1

fail() {
    printf '%s\n' "$@" >&2
    exit 1
}

# system_install WHAT APT_PACKAGE DNF_PACKAGE [ANOTHER_WAY]
system_install() {
    if command -v apt-get >/dev/null; then
        install="apt-get update && apt-get install -y $2"
    elif command -v dnf >/dev/null; then
        install="dnf install -y $3"
    else
        fail "$1 is missing. Install it, then run make $purpose again." ${4:+"$4"}
    fi
    if [ "$(id -u)" = 0 ]; then
        as_root=env
    elif [ -t 0 ]; then
        as_root="sudo env"
    else
        as_root="sudo -n env"
    fi
    if command -v "${as_root%% *}" >/dev/null; then
        echo "$1 is missing. Installing it with: $install"
        $as_root DEBIAN_FRONTEND=noninteractive sh -c "$install" && return
    fi
    fail "$1 is missing and could not be installed. Run this, then make $purpose again:" \
        "  sudo sh -c '$install'" ${4:+"$4"}
}

create_environment() {
    for python in ${PYTHON:-python3 python3.13 python3.12 python3.11} ""; do
        [ "$python" ] || fail "Python 3.11 or newer is needed. Name one: make $purpose PYTHON=/path/to/python"
        "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && break
    done
    # Debian and Ubuntu package this part of Python separately.
    if ! "$python" -m ensurepip --version >/dev/null 2>&1; then
        release=$("$python" -c 'import sys; print("python%d.%d" % sys.version_info[:2])')
        system_install "Python's venv module" "$release-venv" "$release"
    fi
    "$python" -m venv .venv
}

pip() {
    .venv/bin/python -m pip --disable-pip-version-check "$@"
}

pinned() {
    sed -n "s/^$1==\([^;]*\).*/\1/p" constraints.txt
}

# Whether a package is installed at its pinned version, in whichever build.
installed() {
    pip show "$1" 2>/dev/null | grep -qx "Version: $(pinned "$1")\(+.*\)*"
}

# Only on Linux does PyPI's torch bring CUDA along. WALKAROUND_DEVICE=cuda asks for that on any machine.
wants_cpu_torch() {
    case ${WALKAROUND_DEVICE:-} in cuda*) return 1 ;; esac
    [ "$(uname -s)" = Linux ] && [ ! -e /dev/nvidiactl ] && ! nvidia-smi -L >/dev/null 2>&1
}

# Both wheels are fetched before either is installed, and what they need comes from the usual index.
install_cpu_torch() {
    echo "No NVIDIA GPU was found, so looking for torch's smaller CPU build (about 200 MB to download)."
    rm -rf .venv/wheels
    pip download --no-deps --only-binary :all: --retries 0 --timeout 10 --dest .venv/wheels \
        --index-url "${TORCH_CPU_INDEX:-https://download.pytorch.org/whl/cpu}" \
        "torch==$(pinned torch)+cpu" "torchvision==$(pinned torchvision)+cpu" >.venv/cpu-torch.log 2>&1 &&
        pip install -c constraints.txt .venv/wheels/*.whl >>.venv/cpu-torch.log 2>&1
}

choose_torch() {
    installed torch && installed torchvision && return
    if wants_cpu_torch; then
        install_cpu_torch || echo "It cannot be had here (see .venv/cpu-torch.log), so taking the usual build."
        rm -rf .venv/wheels
    fi
    # An attempt that was cut short leaves a torch that may not work with the usual torchvision.
    if installed torch && ! installed torchvision; then
        pip uninstall --yes torch >/dev/null 2>&1
    fi
}

install_packages() {
    wanted=$(cat pyproject.toml constraints.txt | cksum)
    [ "$(cat ".venv/installed-for-$purpose" 2>/dev/null)" != "$wanted" ] || return 0
    [ "$purpose" = test ] && project=".[dev]" || project=.
    echo "Installing Python packages into .venv. The first time, this takes a few minutes."
    choose_torch
    pip install -c constraints.txt -e "$project"
    echo "$wanted" >".venv/installed-for-$purpose"
}

has_postgresql() {
    .venv/bin/python -c 'from reviewapp.base.postgres import binaries; binaries.folder()' 2>/dev/null
}

# An S3-compatible server, and PostgreSQL programs that are newer than most systems' own.
install_from_conda_forge() {
    for conda in micromamba mamba conda ""; do
        [ "$conda" ] || fail "SeaweedFS is missing. Installing it takes micromamba, mamba or conda."
        command -v "$conda" >/dev/null && break
    done
    echo "Installing SeaweedFS and PostgreSQL 18 from conda-forge into .venv/services."
    "$conda" create --yes --quiet --prefix "$PWD/.venv/services" --override-channels --channel conda-forge \
        seaweedfs=4.18 postgresql=18 || { rm -rf .venv/services; return 1; }
}

# For what only the tests marked `services` need. In a subshell, so that `fail` ends no more than the attempt.
if_possible() {
    ("$@") || echo "The tests that need it will be skipped." >&2
}

[ -x .venv/bin/pip ] || create_environment
install_packages

if { [ "$purpose" = test ] || [ -z "${DATABASE_URL:-}" ]; } && ! has_postgresql; then
    without_sudo="Or, without sudo: conda install -c conda-forge postgresql"
    system_install "PostgreSQL 15 or newer" postgresql postgresql-server "$without_sudo"
    has_postgresql || fail "This system's PostgreSQL is older than 15. Put a newer one on PATH." "$without_sudo"
fi

if [ "$purpose" = test ] && ! command -v chromium >/dev/null && ! command -v chromium-browser >/dev/null; then
    system_install Chromium chromium chromium
fi

if [ "$purpose" = test ]; then
    command -v redis-server >/dev/null || if_possible system_install Redis redis-server redis
    [ -x .venv/services/bin/weed ] || if_possible install_from_conda_forge
fi
