# shellcheck shell=bash
# Installs what the scripts need. Each function does nothing when its packages are already there.

export BENCHBOX_CACHE=${BENCHBOX_CACHE:-${XDG_CACHE_HOME:-${HOME:-/tmp}/.cache}/benchbox-dev}

say() { printf '%s\n' "$*" >&2; }

die() {
  say "error: $*"
  exit 1
}

# quietly COMMAND...: shows the command's output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1 </dev/null) && return
  say "$output"
  die "this failed: $*"
}

# locked NAME COMMAND...: several checkouts share the cache.
locked() {
  mkdir -p "$BENCHBOX_CACHE"
  (
    flock 9
    "${@:2}" 9>&-
  ) 9>"$BENCHBOX_CACHE/$1.lock"
}

missing_apt_packages() {
  local package installed
  installed=$(dpkg-query --show --showformat '${db:Status-Status} ${Package}\n' "$@" 2>/dev/null || true)
  for package; do
    grep -qxF "installed $package" <<<"$installed" || echo "$package"
  done
}

install_apt_packages() {
  local missing apt_get=(env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=600)
  mapfile -t missing < <(missing_apt_packages "$@")
  ((${#missing[@]})) || return 0
  say "Installing with apt-get: ${missing[*]}"
  if ((EUID != 0)); then
    command -v sudo >/dev/null || die "there is no sudo here; install those packages as root, then try again"
    apt_get=(sudo "${apt_get[@]}")
  fi
  # One unreachable third-party source should not stop an install that does not need it.
  "${apt_get[@]}" update >/dev/null </dev/null || say "apt-get update failed; trying with the lists at hand"
  quietly "${apt_get[@]}" install --yes --no-install-recommends "${missing[@]}"
}

# apt_packages PACKAGE...
apt_packages() {
  if ! command -v dpkg-query >/dev/null; then
    say "This is not Debian or Ubuntu; going on as if it had the equivalents of: $*"
  elif [[ $(missing_apt_packages "$@") ]]; then
    locked apt install_apt_packages "$@"
  fi
}

fill_cache_folder() {
  local folder=$BENCHBOX_CACHE/$1 recipe=${*:2}
  [[ -f $folder/.recipe && $(<"$folder/.recipe") == "$recipe" ]] && return
  say "Installing into $folder: ${*:3}"
  rm -rf "$folder"
  "$2" "$folder" "${@:3}"
  echo "$recipe" >"$folder/.recipe"
}

# cached NAME FUNCTION ARG...: calls FUNCTION "$BENCHBOX_CACHE/NAME" ARG... to make that folder, unless the same call
# has already made it.
cached() { locked "${1:?}" fill_cache_folder "$@"; }

make_venv() {
  apt_packages python3 python3-venv
  quietly /usr/bin/python3 -m venv "$1"
  quietly "$1/bin/pip" install "${@:2}"
}

make_node_modules() {
  command -v npm >/dev/null || apt_packages nodejs npm
  mkdir -p "$1"
  quietly npm install --prefix "$1" --save-exact --no-audit --no-fund "${@:2}"
}

make_conda_prefix() {
  command -v micromamba >/dev/null || die "install micromamba, which fetches these from conda-forge: ${*:2}"
  apt_packages ca-certificates
  quietly micromamba create --yes --prefix "$1" --override-channels --channel conda-forge "${@:2}"
}

# pip_packages NAME PACKAGE==VERSION...: programs land in $BENCHBOX_CACHE/NAME/bin.
pip_packages() { cached "$1" make_venv "${@:2}"; }

# npm_packages NAME PACKAGE@VERSION...: packages land in $BENCHBOX_CACHE/NAME/node_modules.
npm_packages() { cached "$1" make_node_modules "${@:2}"; }

# conda_packages NAME PACKAGE=VERSION...: programs land in $BENCHBOX_CACHE/NAME/bin.
conda_packages() { cached "$1" make_conda_prefix "${@:2}"; }

# unpack_package FOLDER NAME, for `cached`: a Debian package's files, without its dependencies, users or services.
unpack_package() {
  mkdir -p "$1"
  (cd "$1" && quietly apt-get download "$2")
  quietly dpkg-deb --extract "$1"/*.deb "$1"
}
