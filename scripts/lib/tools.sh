# shellcheck shell=bash
# Provides the programs that tests and the demo need. Source it. Runs on bash 3.2 (macOS).
# Progress goes to standard error, so that a function's output can be captured.

TOOLS_DIR="$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)/.tools"

say() {
  printf '==> %s\n' "$*" >&2
}

# on_path PROGRAM...: is any of these on PATH?
on_path() {
  local program
  for program in "$@"; do
    if command -v "$program" >/dev/null; then
      return 0
    fi
  done
  return 1
}

# conda_bin PACKAGE [VERSION]: prints the bin directory of a conda-forge package, which is
# installed under .tools on first use. VERSION is a prefix: 6.2 takes the newest 6.2.x.
conda_bin() {
  local spec="$1${2:+=$2}" prefix="$TOOLS_DIR/$1${2:+-$2}" client
  # The marker comes last, so that an interrupted install is done again.
  if [ ! -f "$prefix/.installed" ]; then
    if ! client=$(command -v micromamba || command -v mamba || command -v conda); then
      say "Installing $spec from conda-forge needs micromamba, mamba or conda on PATH."
      return 1
    fi
    say "Installing $spec from conda-forge into $prefix"
    rm -rf "$prefix"
    mkdir -p "$TOOLS_DIR"
    "$client" create --yes --quiet --prefix "$prefix" \
      --override-channels --channel conda-forge "$spec" >&2 || return 1
    touch "$prefix/.installed"
  fi
  echo "$prefix/bin"
}

# provide "PROGRAM..." SOURCE...: puts one of the programs on PATH. Unless one is there already,
# tries each source that this machine has: conda:PACKAGE, apt:PACKAGE, deb:PACKAGE, brew:FORMULA
# or cask:CASK.
provide() {
  local programs source
  read -r -a programs <<<"$1"
  shift
  if on_path "${programs[@]}"; then
    return 0
  fi
  for source in "$@"; do
    if "install_from_${source%%:*}" "${source#*:}" && on_path "${programs[@]}"; then
      return 0
    fi
  done
  say "${programs[0]} is not on PATH and could not be installed. Install it from one of: $*"
  return 1
}

install_from_conda() {
  local bin
  on_path micromamba mamba conda && bin=$(conda_bin "$1") || return 1
  # Last, because the package's dependencies (openssl, for one) must not hide the user's own.
  export PATH="$PATH:$bin"
}

apt_get_as_root() {
  local command=(env DEBIAN_FRONTEND=noninteractive apt-get -qq "$@")
  if [ "$(id -u)" != 0 ]; then
    command=(sudo "${command[@]}")
  fi
  "${command[@]}" >&2
}

install_from_apt() {
  on_path apt-get || return 1
  say "Installing $1 with apt-get, for the whole system"
  apt_get_as_root update && apt_get_as_root install --no-install-recommends "$1"
}

# Unpacks a Debian package that needs no other. Installing it would also start its service.
install_from_deb() {
  on_path apt-get || return 1
  local prefix="$TOOLS_DIR/deb-$1"
  if [ ! -f "$prefix/.installed" ]; then
    say "Unpacking Debian's $1 into $prefix"
    rm -rf "$prefix"
    mkdir -p "$prefix"
    # The package lists may be missing or stale.
    (cd "$prefix" && apt-get -qq download "$1" 2>/dev/null) ||
      (apt_get_as_root update && cd "$prefix" && apt-get -qq download "$1" >&2) || return 1
    (cd "$prefix" && dpkg-deb -x ./*.deb . && rm ./*.deb) || return 1
    touch "$prefix/.installed"
  fi
  export PATH="$PATH:$prefix/usr/bin"
}

install_from_brew() {
  on_path brew || return 1
  say "Installing $1 with Homebrew"
  brew install "$1" >&2
}

install_from_cask() {
  on_path brew || return 1
  say "Installing $1 with Homebrew"
  brew install --cask "$1" >&2
}

provide_browser() {
  provide "chromium chromium-browser google-chrome" apt:chromium cask:chromium &&
    provide chromedriver apt:chromium-driver cask:chromedriver
}

provide_promtool() {
  # Debian 13 gave promtool a package of its own.
  provide promtool deb:prometheus deb:promtool brew:prometheus
}

provide_luacheck() {
  provide luacheck apt:lua-check
}
