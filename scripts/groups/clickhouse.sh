# Debian's ClickHouse server, which is old but real, and the current engine as a library (chDB).

group_install() {
  apt_packages clickhouse-common
  cached clickhouse unpack_package clickhouse-server
  npm_packages chdb @chdb/lib-linux-x64-gnu@26.7.3-stable.1
}

group_environment() {
  export BENCHBOX_CLICKHOUSE=$BENCHBOX_CACHE/clickhouse/usr/sbin/clickhouse-server
  export BENCHBOX_CHDB=$BENCHBOX_CACHE/chdb/node_modules/@chdb/lib-linux-x64-gnu/libchdb.so
}
