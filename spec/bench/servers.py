"""The benchmarks' own PostgreSQL and MariaDB, and the processors that they and their clients run on."""

import contextlib
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from clients import SCALE, TPCB, Clients, measure, taskset

ROOT = Path(__file__).parents[2]
PLACEMENTS = ("together", "apart", "free")


def psql(*statements: str) -> None:
    measure(["psql", "-Xq", *(word for sql in statements for word in ("-c", sql))])


def wait_for(server: subprocess.Popen, check: list[str]) -> None:
    while subprocess.run(check, capture_output=True, check=False).returncode != 0:
        if server.poll() is not None:
            raise SystemExit(f"this server did not start: {server.args!r}")
        time.sleep(0.2)


def set_up_tpcb(benchbox: str, platform: str) -> None:
    measure([benchbox, "tpcb", "-p", platform, "--scale", SCALE, "--phases", "setup", "-o", "/dev/null"])


@contextlib.contextmanager
def postgres(benchbox: str) -> Iterator[int]:
    """A server on a Unix socket, with tpcb's tables on the search path. Gives its process id."""
    folder = tempfile.mkdtemp()
    os.environ.update(PGHOST=folder, PGPORT="5499", PGUSER="postgres", PGDATABASE="postgres")
    command = [str(ROOT / "spec/support/postgres.sh"), folder, os.environ["PGPORT"]]
    command += ["-c", "shared_preload_libraries=pg_stat_statements", "-c", "pg_stat_statements.track=none"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            wait_for(server, ["pg_isready"])
            psql("CREATE EXTENSION pg_stat_statements")
            set_up_tpcb(benchbox, "postgres")
            psql(f"ALTER DATABASE postgres SET search_path = {TPCB}", "CHECKPOINT")
            psql("ALTER SYSTEM SET autovacuum = off", "SELECT pg_reload_conf()")
            yield server.pid
        finally:
            server.send_signal(signal.SIGINT)


@contextlib.contextmanager
def mariadb(benchbox: str) -> Iterator[tuple[int, str]]:
    """A server with tpcb's tables. Gives its process id and its socket."""
    folder = tempfile.mkdtemp()
    socket = f"{folder}/socket"
    command = [str(ROOT / "spec/support/mysql.sh"), "mariadb", "/usr", folder, "3399", "--innodb-buffer-pool-size=1G"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            wait_for(server, ["mariadb", "--no-defaults", "-uroot", "-S", socket, "-e", "DO 1"])
            set_up_tpcb(benchbox, f"mariadb://root@/?socket={socket}")
            yield server.pid, socket
        finally:
            server.kill()


@contextlib.contextmanager
def pinned(clients: Clients, placement: str) -> Iterator[Clients]:
    """Clients and server share one processor ("together"), have half of them each ("apart"), or are left alone."""

    def pin_server(processors: list[int]) -> None:
        measure([*taskset(processors, "--all-tasks", "--pid"), str(clients.server_pid)])

    every = sorted(os.sched_getaffinity(0))
    half = len(every) // 2
    if placement == "apart" and not half:
        raise SystemExit("--pin apart needs two processors")
    places = {"together": (every[-1:], every[-1:]), "apart": (every[:half], every[half:]), "free": (every, every)}
    theirs, server = places[placement]
    pin_server(server)
    try:
        yield replace(clients, processors=theirs)
    finally:
        pin_server(every)
