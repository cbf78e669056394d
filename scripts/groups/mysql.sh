# conda-forge's MySQL, and MariaDB's shell to administer it.

group_install() {
  apt_packages mariadb-client-core
  conda_packages mysql mysql-server=9.6.0
}

group_environment() { export BENCHBOX_TEST_MYSQL=$BENCHBOX_CACHE/mysql; }
