# shellcheck shell=bash
# conda-forge's newest PostgreSQL, as a server for the specs and as the libpq to build with.

# expose_libpq FOLDER PREFIX: a prefix for CMake that holds libpq alone, as the other headers would hide the system's.
# Its libpq needs the newer OpenSSL that lies beside it, which is found only at run time.
expose_libpq() {
  mkdir -p "$1/include" "$1/lib/pkgconfig"
  ln -s "$2/include/libpq-fe.h" "$2/include/postgres_ext.h" "$1/include"
  printf '%s\n' "Name: libpq" "Description: libpq" "Version: 18" "Cflags: -I$1/include" \
    "Libs: -L$2/lib -lpq -Wl,--allow-shlib-undefined" >"$1/lib/pkgconfig/libpq.pc"
}

install_newest_postgres() {
  export BENCHBOX_TEST_POSTGRES_PREFIX=$BENCHBOX_CACHE/postgres-newest
  conda_packages postgres-newest postgresql=18.6
  cached libpq-newest expose_libpq "$BENCHBOX_TEST_POSTGRES_PREFIX"
}
