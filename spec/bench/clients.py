"""Runs benchbox, pgbench and sysbench on the same work, and reads what each did."""

import json
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

WORKLOADS = Path(__file__).parent / "workloads"
TOOLS = ("benchbox", "pgbench", "sysbench")
SCALE = "10"
TPCB = f"benchbox_tpcb_sf{SCALE}"


@dataclass
class Usage:
    output: str
    wall_s: float
    cpu_s: float
    peak_mib: float


@dataclass
class Load:
    """`seconds`, or else `requests`. SELECT 1 uses the simple protocol; the others are prepared."""

    workload: str
    connections: int
    seconds: int = 0
    requests: int = 0
    protocol: str = ""
    """For pgbench's -M, in place of that rule."""
    monitor: bool = True

    def name(self) -> str:
        return f"{self.workload}, {self.protocol}" if self.protocol else self.workload

    def writes(self) -> bool:
        return self.workload in ("tpcb", "pipeline")


PGBENCH_LOADS = [Load(work, 1, protocol=protocol) for work in ("point", "tpcb") for protocol in ("simple", "prepared")]


def measure(command: list[str], cwd: str | None = None) -> Usage:
    with tempfile.TemporaryFile("w+") as output:
        started = time.monotonic()
        child = subprocess.Popen(command, stdout=output, stderr=subprocess.STDOUT, cwd=cwd)
        _, status, usage = os.wait4(child.pid, 0)
        wall_s = time.monotonic() - started
        child.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        text = output.read()
    if child.returncode != 0:
        raise SystemExit(f"this failed: {' '.join(command)}\n{text}")
    return Usage(text, wall_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def taskset(processors: Sequence[int], *options: str) -> list[str]:
    return ["taskset", *options, "--cpu-list", ",".join(map(str, processors))]


def number_in(pattern: str, text: str) -> float:
    found = re.search(pattern, text)
    if not found:
        raise SystemExit(f"no {pattern} in:\n{text}")
    return float(found[1])


@dataclass
class Clients:
    benchbox: str
    bundle: Path
    server_pid: int
    mariadb_socket: str = ""
    """When set, the server to use in place of PostgreSQL."""
    processors: Sequence[int] = tuple(sorted(os.sched_getaffinity(0)))

    def pin(self, command: list[str]) -> list[str]:
        return [*taskset(self.processors), *command]

    def command(self, tool: str, load: Load) -> list[str]:
        prepared = load.workload != "select1"
        threads = min(load.connections, len(self.processors))
        ours = ["-o", str(self.bundle), *([] if load.monitor else ["--monitor", "off"])]
        if tool == "bare libpq loop":
            return [str(Path(self.benchbox).with_name("bare-loop")), load.workload, str(load.requests)]
        if tool == "benchbox unmonitored":
            return self.command("benchbox", replace(load, monitor=False))
        if tool == "benchbox":
            scenario = "tpcb" if load.workload == "tpcb" else str(WORKLOADS / f"{load.workload}.lua")
            length = f"--duration {load.seconds}s" if load.seconds else f"--requests {load.requests}"
            platform = f"mariadb://root@/{TPCB}?socket={self.mariadb_socket}" if self.mariadb_socket else "postgres"
            flags = f"-p {platform} --phases run --scale {SCALE} --warmup 0 --prepared {prepared} {length}"
            flags += f" --connections {load.connections} --threads {threads}"
            return [self.benchbox, scenario, *ours, *flags.split()]
        if tool == "benchbox pgbench":
            return [self.benchbox, *self.command("pgbench", load), "--", *ours]
        if tool == "pgbench":
            length = f"-T {load.seconds}" if load.seconds else f"-t {load.requests // load.connections}"
            protocol = load.protocol or ("prepared" if prepared else "simple")
            flags = f"-n -M {protocol} -c {load.connections} -j {threads} {length}"
            return ["pgbench", "-f", str(WORKLOADS / f"{load.workload}.pgbench"), *flags.split()]
        if self.mariadb_socket:
            flags = f"--db-driver=mysql --mysql-user=root --mysql-db={TPCB} --mysql-socket={self.mariadb_socket}"
        else:
            flags = "--db-driver=pgsql --pgsql-user=postgres --pgsql-db=postgres"
            flags += f" --pgsql-host={os.environ['PGHOST']} --pgsql-port={os.environ['PGPORT']}"
        flags += f" --workload={load.workload} --threads={load.connections}"
        flags += f" --time={load.seconds} --events={load.requests}"
        return ["sysbench", str(WORKLOADS / "sysbench.lua"), *flags.split(), "run"]

    def run(self, workload: str, flags: str) -> Usage:
        words = [str(WORKLOADS / f"{workload}.lua"), "-p", "postgres", "-o", str(self.bundle), *flags.split()]
        return measure([self.benchbox, *words])

    def last_bundle(self) -> dict:
        return json.loads(self.bundle.read_text())
