# shellcheck shell=bash
# Builds the checkout that holds this file.

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
# shellcheck source=scripts/lib/install.sh
source "$root/scripts/lib/install.sh"

install_build_packages() {
  apt_packages cmake make pkg-config gcc libc6-dev liblua5.4-dev libcurl4-openssl-dev lua-cjson-dev libpq-dev \
    libsqlite3-dev libjansson-dev libssl-dev zlib1g-dev lua-argparse libcsv-dev libmariadb-dev unixodbc-dev \
    libzstd-dev "$@"
}

# configure FOLDER [CMAKE_OPTION...]: does nothing when FOLDER was configured with the same options.
configure() {
  local folder=$1 options=("${@:2}")
  [[ -f $folder/.options && -f $folder/CMakeCache.txt && $(<"$folder/.options") == "${*:2}" ]] && return
  say "Building in $folder"
  mkdir -p "$folder"
  if [[ ! -f $folder/CMakeCache.txt ]] && command -v ninja >/dev/null; then options+=(-G Ninja); fi
  if command -v ccache >/dev/null; then options+=(-DCMAKE_C_COMPILER_LAUNCHER=ccache); fi
  quietly flock "$folder" cmake -S "$root" -B "$folder" "${options[@]}"
  echo "${*:2}" >"$folder/.options"
}

# build FOLDER TARGET...
build() { quietly flock "$1" cmake --build "$1" --parallel "$(nproc)" --target "${@:2}"; }

# Prints, one word a line, a command prefix for sanitized programs, whose fixed address maps collide with high-entropy
# address randomization. Some containers refuse it.
sanitizer_prefix() {
  if setarch --addr-no-randomize true 2>/dev/null; then printf '%s\n' setarch --addr-no-randomize; fi
}
