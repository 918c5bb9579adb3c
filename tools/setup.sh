# shellcheck shell=bash
# Sourced by tools/quickstart, tools/test, tools/wheel and tools/lint. Each step does only what is missing.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cd "$root"
deps=$root/.deps
venv=$deps/venv

build_packages=(
  ccache clang-22 cmake g++ libboost-dev libclang-22-dev libclang-rt-22-dev libcli11-dev
  libdlpack-dev libfmt-dev libgtest-dev libutf8proc-dev libzstd-dev lld-22 llvm-22-dev llvm-22-tools make
  liblld-22-dev ninja-build nlohmann-json3-dev pkgconf python3-dev python3-venv zlib1g-dev
)

# Paths are hashed relative to the checkout, so a second checkout reuses the first one's objects.
export CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1

say() { printf '\n==> %s\n' "$*"; }

die() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

as_root() {
  if ((EUID == 0)); then
    "$@"
  else
    command -v sudo >/dev/null || die "this needs root, and there is no sudo: $*"
    sudo "$@"
  fi
}

install_packages() {
  if ! command -v apt-get >/dev/null; then
    say "No apt here; assuming that the equivalents of these are installed: $*"
    return
  fi
  local missing=() package
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  say "Installing ${missing[*]}"
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# Prints a Python that the build's tools run on. That of an active environment may be older.
build_python() {
  local candidate
  for candidate in python3 /usr/bin/python3; do
    if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
      echo "$candidate"
      return
    fi
  done
  die "building tirc takes Python 3.11 or later"
}

# pip_install NAME [OPTION...]: installs tools/requirements/NAME.txt, unless that text already was.
pip_install() {
  local wanted=tools/requirements/$1.txt installed=$deps/$1.txt
  shift
  if ! "$venv/bin/python" -c 'import pip' 2>/dev/null; then
    rm -f "$deps"/*.txt
    "$(build_python)" -m venv --clear "$venv"
  fi
  cmp -s "$wanted" "$installed" && return
  say "Installing $wanted into .deps/"
  "$venv/bin/python" -m pip install --quiet --disable-pip-version-check -r "$wanted" "$@"
  cp "$wanted" "$installed"
}

# Whether a folder holds a CUDA Toolkit of version 12.8 or later.
is_toolkit() {
  local version
  [[ -x $1/bin/nvcc ]] || return 1
  version=$("$1/bin/ptxas" --version 2>/dev/null | sed -n 's/.*release \([0-9.]*\).*/\1/p')
  [[ -n $version ]] && printf '12.8\n%s\n' "$version" | sort --check=quiet --version-sort
}

# Sets CUDA_HOME, to an installed toolkit or else to NVIDIA's packages in .deps/.
choose_toolkit() {
  local on_path candidate
  on_path=$(command -v ptxas) && on_path=$(dirname "$(dirname "$(realpath "$on_path")")")
  for candidate in "${CUDA_HOME:-}" "$on_path" /usr/local/cuda; do
    if [[ -n $candidate && -z ${TIRC_LOCAL_CUDA:-} ]] && is_toolkit "$candidate"; then
      export CUDA_HOME=$candidate
      return
    fi
  done
  pip_install cuda --no-deps --upgrade --target "$deps/cuda"
  export CUDA_HOME=$deps/cuda/nvidia/cu13
  # CMake expects the layout of an installed toolkit.
  ln -sfn lib "$CUDA_HOME/lib64"
  ln -sf libcudart.so.13 "$CUDA_HOME/lib/libcudart.so"
}

# Sets TIRC_GLIBC to the root of glibc 2.28, which the programs then run on, if that can be had.
choose_glibc() {
  local conda root=$deps/glibc/$HOSTTYPE-conda-linux-gnu/sysroot
  [[ ! -v TIRC_GLIBC ]] || return 0
  TIRC_GLIBC=
  # The headers of 2.38 rename functions, such as strtol, to ones that the old library lacks.
  printf '%s\nglibc 2.37\n' "$(getconf GNU_LIBC_VERSION)" | sort --check=quiet --version-sort || return 0
  if [[ ! -d $root ]] && conda=$(command -v micromamba || command -v mamba || command -v conda); then
    say "Installing glibc 2.28 into .deps/"
    "$conda" create --quiet --yes --prefix "$deps/glibc" --override-channels --channel conda-forge \
      "sysroot_linux-${HOSTTYPE#x86_}=2.28" || rm -rf "$deps/glibc"
  fi
  if [[ -d $root ]]; then
    TIRC_GLIBC=$root
  else
    say "No glibc 2.28, which takes conda or micromamba; the programs will need this machine's C library"
  fi
}

# Installs what a build needs, and configures build/.
set_up() {
  install_packages "${build_packages[@]}"
  pip_install test
  choose_toolkit
  choose_glibc
  say "Configuring, with the CUDA Toolkit in $CUDA_HOME"
  # CMake would keep what it found in another toolkit.
  local fresh=()
  grep -qsxF "CUDAToolkit_ROOT:PATH=$CUDA_HOME" build/CMakeCache.txt || fresh=(--fresh)
  cmake --preset "${TIRC_PRESET:-release}" "${fresh[@]}" --log-level=WARNING \
    -DCUDAToolkit_ROOT:PATH="$CUDA_HOME" -DPython3_EXECUTABLE="$venv/bin/python" \
    -DTIRC_GLIBC="$TIRC_GLIBC"
}
