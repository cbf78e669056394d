"""A client's rate and CPU time in a short window of a long run. The server counts the requests, so no tool's own
account, start or end is in the figures."""

import contextlib
import os
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

Ask = Callable[[str], str]
POLL_S = 0.02


@dataclass
class Meter:
    ask: Ask
    requests_sql: str
    others_sql: str
    """Counts the other clients' sessions."""
    reset_sql: str

    def requests(self) -> int:
        return int(self.ask(self.requests_sql).split()[-1])

    def await_quiet(self) -> None:
        while int(self.ask(self.others_sql)):
            time.sleep(POLL_S)
        self.ask(self.reset_sql)


@contextlib.contextmanager
def conversation(command: list[str]) -> Iterator[Ask]:
    """With a SQL shell, in which each statement gives one line."""
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as shell:

        def ask(sql: str) -> str:
            print(f"{sql};", file=shell.stdin, flush=True)
            return shell.stdout.readline()

        ask("SELECT 1")  # So that it has its server process before that is pinned.
        yield ask


@contextlib.contextmanager
def meter(mariadb_socket: str) -> Iterator[Meter]:
    if mariadb_socket:
        shell = ["mariadb", "--no-defaults", "-uroot", "-S", mariadb_socket, "--batch", "--unbuffered", "-N"]
        others = "SELECT count(*) - 1 FROM information_schema.processlist"
        statements = ("SHOW GLOBAL STATUS LIKE 'Com_select'", others, "SELECT 1")
    else:
        shell = ["psql", "-XAt", "-v", "ON_ERROR_STOP=1"]
        # A request runs each of its statements once.
        statements = (
            "SELECT coalesce(max(calls), 0) FROM public.pg_stat_statements(false)",
            "SELECT count(*) - 1 FROM pg_stat_activity WHERE backend_type = 'client backend'",
            "SELECT public.pg_stat_statements_reset()",
        )
    with conversation(shell) as ask:
        yield Meter(ask, *statements)


def cpu_s(pid: int) -> float:
    return sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def watch(meter: Meter, command: list[str], warm_requests: int, seconds: float) -> tuple[float, float]:
    """Gives the requests a second, and the client's CPU seconds for each. A new server process is slow at first, and
    tools differ in what they send it before they start their clocks, so the window opens after `warm_requests`."""
    meter.await_quiet()
    warm = meter.requests() + warm_requests
    counted = os.environ | {"PGOPTIONS": "-c pg_stat_statements.track=top"}
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=counted) as client:
        try:
            while client.poll() is None and meter.requests() < warm:
                time.sleep(POLL_S)
            readings = []
            for pause_s in (0, seconds):
                time.sleep(pause_s)
                readings.append((meter.requests(), time.monotonic(), cpu_s(client.pid)))
            if client.poll() is not None:
                raise SystemExit(f"this ended early: {' '.join(command)}")
        finally:
            client.kill()
    meter.await_quiet()
    requests, wall_s, spent_s = (after - before for before, after in zip(*readings, strict=True))
    return requests / wall_s, spent_s / requests
