# shellcheck shell=bash
# What the other scripts share: installing what is missing, and building. Source it.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/kernelgate
ENVIRONMENTS=$CACHE/environments

BUILD_PACKAGES=(ninja-build nlohmann-json3-dev libhwy-dev libcli11-dev libdlpack-dev)
TEST_PACKAGES=(libeigen3-dev libdnnl-dev libgtest-dev libgmock-dev libbenchmark-dev libmpfr-dev
  python3-numpy python3-jsonschema python3-pip python3-setuptools python3-wheel cmark-gfm chromium
  firefox-esr qemu-user gdb make git file procps)

say() { printf 'kernelgate: %s\n' "$*" >&2; }

stop() {
  say "$@"
  exit 2
}

has() { command -v "$1" >/dev/null; }

# need_version NAME MIN_VERSION CONDA_PACKAGE COMMAND...: COMMAND prints the installed version.
need_version() {
  local version
  version=$("${@:4}" 2>/dev/null | grep -oE -m 1 '[0-9]+(\.[0-9]+)*') || true
  [[ -n $version ]] && printf '%s\n' "$2" "$version" | sort --version-sort --check=quiet && return
  stop "$1 $2 or later is required, and '${*:4}' gives ${version:-no version};" \
    "put a newer one on PATH, such as conda-forge's package $3"
}

need_toolchain() {
  local compiler
  read -ra compiler <<<"${CXX:-c++}"
  need_version GCC 16 gxx "${compiler[@]}" -dumpversion
  need_version CMake 4.4 cmake cmake --version
}

need_node() { need_version Node.js 26 nodejs node --version; }

need_packages() {
  if ! has dpkg-query; then
    say "this system has no apt. If the next step fails, install what Debian calls: $*"
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  local advice="install these packages, then run this again: apt-get install ${missing[*]}"
  has apt-get || stop "there is no apt-get; $advice"
  if ((EUID != 0)); then
    # Only a terminal can answer sudo's question.
    if ! has sudo || ! { sudo -n true 2>/dev/null || { [[ -t 0 ]] && sudo -v; }; }; then
      stop "no right to install; as root, $advice"
    fi
    as_root=(sudo)
  fi
  say "installing ${missing[*]}"
  "${as_root[@]}" apt-get update -qq || say "apt-get update failed; trying the lists that apt has"
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null ||
    stop "apt-get failed; $advice"
}

# need_npm FOLDER: the packages of its lock file.
need_npm() {
  need_node
  local stamp=$1/node_modules/.installed-lock.json
  cmp -s "$1/package-lock.json" "$stamp" && return
  say "installing the npm packages of $1"
  (cd "$1" && npm ci --loglevel error >&2)
  cp "$1/package-lock.json" "$stamp"
}

need_browser() {
  [[ -n ${KERNELGATE_CHROMIUM:-} ]] || has chromium || has chromium-browser || has google-chrome ||
    has google-chrome-stable || need_packages chromium
}

# need_environment NAME: environments/NAME.yml, as $ENVIRONMENTS/NAME. The packages of
# NAME.no-deps.txt are added without their dependencies.
need_environment() {
  local stem=$ROOT/environments/$1 prefix=$ENVIRONMENTS/$1 conda
  cat "$stem".* | cmp -s - "$prefix/.installed" && return
  conda=$(command -v micromamba || command -v mamba || command -v conda) ||
    stop "creating the environment $1 takes micromamba, mamba or conda; install one of them"
  say "creating the environment $1 in $prefix"
  rm -rf "$prefix"
  "$conda" env create --quiet --yes --prefix "$prefix" --file "$stem.yml" >&2
  if [[ -f $stem.no-deps.txt ]]; then
    CONDA_OVERRIDE_CUDA=12.9 "$conda" install --quiet --yes --prefix "$prefix" --no-deps \
      --override-channels --channel conda-forge --file "$stem.no-deps.txt" >&2
  fi
  cat "$stem".* >"$prefix/.installed"
}

need_test_tools() {
  need_toolchain
  need_node
  need_packages "${BUILD_PACKAGES[@]}" "${TEST_PACKAGES[@]}"
  need_npm "$ROOT"
  need_npm "$ROOT/adapters/tfjs"
}

need_lint_tools() {
  need_test_tools
  need_packages clang-format-22 clang-tidy-22 libomp-22-dev shellcheck
  need_environment lint
  need_environment ggml
}

# need_unpacked NAME ARCHITECTURE PACKAGE...: unpacked into $CACHE/NAME and not installed, so that
# the system gains no architecture, no user and no service.
need_unpacked() {
  local root=$CACHE/$1 architecture=$2 package
  shift 2
  [[ $(cat "$root/.installed" 2>/dev/null) != "$*" ]] || return 0
  say "unpacking the $architecture builds of $* in $root"
  rm -rf "$root"
  mkdir -p "$root/lists/partial"
  local apt=(apt-get -qq -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture"
    -o "Dir::State::Lists=$root/lists" -o "Dir::Cache=$root" -o Dir::State::status=/dev/null
    -o "APT::Sandbox::User=$(id -un)")
  "${apt[@]}" update
  (cd "$root" && "${apt[@]}" download "$@")
  for package in "$root"/*.deb; do dpkg-deb --extract "$package" "$root"; done
  echo "$*" >"$root/.installed"
}

# stages COMMAND...: runs each command line from the root, and says how long it took. One that fails
# does not stop the others.
stages() {
  local command words failed=() times TIMEFORMAT
  times=$(mktemp)
  for command in "$@"; do
    say "running $command"
    TIMEFORMAT="%0R s, using %P%% of a core: $command"
    read -ra words <<<"$command"
    { time env -C "$ROOT" "${words[@]}" 2>&3; } 3>&2 2>>"$times" || failed+=("'$command'")
    say "$(tail -n 1 "$times")"
  done
  say "after $SECONDS s, the stages' times are:"
  cat "$times" >&2
  rm "$times"
  ((${#failed[@]} == 0)) || {
    say "these stages failed: ${failed[*]}"
    return 1
  }
}

# configure PRESET [CMAKE ARGUMENT...]
configure() { (cd "$ROOT" && cmake --log-level WARNING --preset "$@" >/dev/null); }

# build PRESET [CMAKE ARGUMENT...]
build() { (cd "$ROOT" && cmake --build --parallel "$(nproc)" --preset "$@" >&2); }
