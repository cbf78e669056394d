# Debian's MariaDB. These packages hold only the programs: they add no user and start no service.

group_install() {
  apt_packages mariadb-server-core mariadb-client-core
  cached mariadb-client unpack_package mariadb-client # For mariadb-dump.
}

group_environment() {
  export BENCHBOX_TEST_MARIADB=/usr
  export BENCHBOX_TEST_MARIADB_DUMP=$BENCHBOX_CACHE/mariadb-client/usr/bin/mariadb-dump
}
