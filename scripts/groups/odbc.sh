# unixODBC, and Debian's drivers for PostgreSQL, MariaDB and SQLite, which register themselves.

group_install() { apt_packages libodbc2 odbc-postgresql odbc-mariadb libsqliteodbc; }

group_environment() { export LSAN_OPTIONS=suppressions=$PWD/spec/support/odbc.supp:print_suppressions=0; }
