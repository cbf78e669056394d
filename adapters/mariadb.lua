return {
  api = 1,
  name = "mariadb",
  title = "MariaDB",
  summary = "A server, through libmariadb",
  extends = "mysql",
}
