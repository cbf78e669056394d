#!/usr/bin/env bash
# Usage: postgres.sh FOLDER PORT [SERVER_OPTION...]
# Becomes a PostgreSQL server for tests, on loopback and on a socket in FOLDER. Makes the cluster on first use.
set -euo pipefail
cd "$1"
folder=$PWD port=$2
PATH=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1):$PATH

as_owner=(env)
if [[ -v BENCHBOX_TEST_POSTGRES_PREFIX ]]; then
  PATH=$BENCHBOX_TEST_POSTGRES_PREFIX/bin:$PATH
  # The server refuses to run as root, and its files are in root's cache. In a user namespace, root has another number.
  ((EUID != 0)) || as_owner=(unshare --map-user=nobody "--map-group=$(id -g nobody)")
elif ((EUID == 0)); then
  as_owner=(setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups)
fi

if [[ ! -d data ]]; then
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=localhost \
    -addext subjectAltName=DNS:localhost,IP:127.0.0.1 -keyout server.key -out server.crt 2>/dev/null
  chmod 600 server.key
  [[ ${as_owner[0]} != setpriv ]] || chown nobody . server.key server.crt
  "${as_owner[@]}" initdb --no-sync --username postgres --encoding UTF8 --locale C --auth-local trust \
    --auth-host scram-sha-256 data >/dev/null
  # Shared memory in files goes with the folder, even after SIGKILL.
  cat >>data/postgresql.conf <<CONF
listen_addresses = '127.0.0.1'
unix_socket_directories = '$folder'
ssl = on
ssl_cert_file = '$folder/server.crt'
ssl_key_file = '$folder/server.key'
fsync = off
full_page_writes = off
max_connections = 600
dynamic_shared_memory_type = mmap
log_line_prefix = '%d|%p|'
CONF
fi
exec "${as_owner[@]}" postgres -D data -p "$port" "${@:3}"
