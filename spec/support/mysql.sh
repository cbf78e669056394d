#!/usr/bin/env bash
# Usage: mysql.sh mariadb|mysql PREFIX FOLDER PORT [SERVER_OPTION...]
# Becomes a server for tests, on loopback and on FOLDER/socket. Makes its data on first use.
set -euo pipefail
product=$1 prefix=$2 port=$4
cd "$3"
common=(--no-defaults "--basedir=$prefix" "--datadir=$PWD/data" --innodb-flush-log-at-trx-commit=0 --innodb-doublewrite=0)
as_root=()
((EUID != 0)) || as_root=(--user=root)

[[ -f server.crt ]] || openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=localhost \
  -addext subjectAltName=DNS:localhost -keyout server.key -out server.crt 2>/dev/null

if [[ $product == mariadb ]]; then
  server=$prefix/sbin/mariadbd
  common+=(--innodb-log-file-size=32M)
  [[ -d data ]] || "$prefix/bin/mariadb-install-db" "${common[@]}" --auth-root-authentication-method=normal \
    --skip-test-db --skip-name-resolve >/dev/null
else
  server=$prefix/bin/mysqld
  common+=(--innodb-redo-log-capacity=32M --skip-log-bin --performance-schema=on --loose-mysqlx=off)
  [[ -d data ]] || "$server" "${common[@]}" "${as_root[@]}" --initialize-insecure
fi
exec "$server" "${common[@]}" "${as_root[@]}" --bind-address=127.0.0.1 "--port=$port" "--socket=$PWD/socket" \
  "--ssl-cert=$PWD/server.crt" "--ssl-key=$PWD/server.key" --skip-name-resolve --max-connections=600 "${@:5}"
