"""Runs benchbox's tpcc, go-tpc and sysbench-tpcc, each on tables of its own in one PostgreSQL server."""

import argparse
import os
import statistics
from dataclasses import dataclass
from pathlib import Path

from clients import Clients, Usage, measure, number_in
from figures import LEAST_ROUNDS, in_rounds, ratio, row, table
from servers import psql

WAREHOUSES = 2
CONNECTIONS = 10  # benchbox's default: 8 terminals, and 2 for the deliveries that a peer's terminals make themselves.


def database_of(tool: str) -> str:
    return tool.replace("-", "_")


@dataclass
class Work:
    transactions: float
    new_orders_per_min: float
    usage: Usage


@dataclass
class Tpcc:
    """All connect over loopback, without TLS, and run at read committed."""

    clients: Clients
    go_tpc: Path | None
    sysbench_tpcc: Path | None

    def tools(self) -> list[str]:
        peers = {"go-tpc": self.go_tpc, "sysbench-tpcc": self.sysbench_tpcc}
        return ["benchbox", *(name for name, path in peers.items() if path)]

    def call(self, tool: str, flags: str) -> Usage:
        port, database = os.environ["PGPORT"], database_of(tool)
        if tool == "benchbox":
            platform = f"postgres://tpcc:tpcc@127.0.0.1:{port}/{database}?sslmode=disable"
            words = f"tpcc -p {platform} --scale {WAREHOUSES} --warmup 0 {flags}"
            return measure([self.clients.benchbox, *words.split(), "-o", str(self.clients.bundle)])
        if tool == "go-tpc":
            words = f"tpcc -d postgres -H 127.0.0.1 -P {port} -U tpcc -p tpcc -D {database} --isolation 2"
            words += f" --conn-params sslmode=disable --warehouses {WAREHOUSES} {flags}"
            usage = measure([str(self.go_tpc), *words.split()])
            if "Finished" not in usage.output or "panic" in usage.output:  # Its exit status is 0 even then.
                raise SystemExit(f"go-tpc failed:\n{usage.output}")
            return usage
        words = f"--db-driver=pgsql --pgsql-host=127.0.0.1 --pgsql-port={port} --pgsql-user=tpcc --pgsql-password=tpcc"
        words += f" --pgsql-db={database} --scale={WAREHOUSES} --use_fk=0 --trx_level=RC {flags}"
        return measure(["env", "PGSSLMODE=disable", "sysbench", "./tpcc.lua", *words.split()], str(self.sysbench_tpcc))

    def load(self, tool: str) -> float:
        """Gives the seconds."""
        threads = max(len(os.sched_getaffinity(0)), 2)
        flags = {
            "benchbox": "--phases setup",
            "go-tpc": f"-T {threads} prepare --no-check",
            "sysbench-tpcc": f"--threads={threads} prepare",
        }
        # Without the checkpoint, it would share the disk with the load before it.
        psql(f"DROP DATABASE IF EXISTS {database_of(tool)}", f"CREATE DATABASE {database_of(tool)}", "CHECKPOINT")
        return self.call(tool, flags[tool]).wall_s

    def orders_made(self, tool: str) -> float:
        table = {"benchbox": f"benchbox_tpcc_sf{WAREHOUSES}.district", "go-tpc": "district"}.get(tool, "district1")
        return float(measure(["psql", "-XAt", database_of(tool), "-c", f"SELECT sum(d_next_o_id) FROM {table}"]).output)

    def run(self, tool: str, seconds: int) -> Work:
        """The server counts the new orders, as each tool has its own rule for that."""
        psql(f"\\connect {database_of(tool)}", "VACUUM ANALYZE", "CHECKPOINT")
        before = self.orders_made(tool)
        if tool == "benchbox":
            work = self.ours(f"--duration {seconds}s")
            count, usage = work.transactions, work.usage
            stage = self.clients.last_bundle()["phases"]["throughput_test"]["stages"][0]
            if stage["connections"] != CONNECTIONS:
                raise SystemExit(f"benchbox had {stage['connections']} connections, and its peers {CONNECTIONS}")
            measured_s = stage["duration_ms"] / 1000
        elif tool == "go-tpc":
            usage, measured_s = self.call(tool, f"-T {CONNECTIONS} --time {seconds}s run"), seconds
            kinds = ("NEW_ORDER", "PAYMENT", "ORDER_STATUS", "DELIVERY", "STOCK_LEVEL")
            count = sum(number_in(rf"\[Summary\] {kind} - .*?Count: (\d+)", usage.output) for kind in kinds)
        else:
            usage = self.call(tool, f"--threads={CONNECTIONS} --time={seconds} run")
            count = number_in(r"total number of events: +(\d+)", usage.output)
            measured_s = number_in(r"total time: +([\d.]+)s", usage.output)
        return Work(count, 60 * (self.orders_made(tool) - before) / measured_s, usage)

    def ours(self, flags: str) -> Work:
        usage = self.call("benchbox", f"--phases run {flags}")
        bundle = self.clients.last_bundle()
        groups = {group["name"]: group for group in bundle["phases"]["throughput_test"]["stages"][0]["groups"]}
        metrics = {metric["name"]: metric["value"] for metric in bundle["summary"]["metrics"]}
        return Work(groups["terminals"]["requests"], metrics["new_orders"], usage)


def tpcc(clients: Clients, options: argparse.Namespace) -> None:
    bench = Tpcc(clients, *(path and path.resolve() for path in (options.go_tpc, options.sysbench_tpcc)))
    tools, seconds = bench.tools(), max(int(options.seconds), 5)
    rounds = options.rounds or LEAST_ROUNDS
    psql("CREATE USER tpcc SUPERUSER PASSWORD 'tpcc'")
    # sysbench-tpcc takes ten times as long as benchbox, which one load shows.
    load_s = in_rounds([tool for tool in tools if tool != "sysbench-tpcc"], rounds, bench.load)
    load_s |= {tool: [bench.load(tool)] for tool in tools if tool not in load_s}
    if "go-tpc" in tools:
        table("Loading TPC-C", "Warehouses", "Times as fast as go-tpc")
        row(WAREHOUSES, ratio(load_s["go-tpc"], load_s["benchbox"]))
    taken = in_rounds(tools, rounds, lambda tool: bench.run(tool, seconds))
    rates = {tool: [work.new_orders_per_min for work in taken[tool]] for tool in tools}
    costs = {tool: [1e6 * work.usage.cpu_s / work.transactions for work in taken[tool]] for tool in tools}
    columns = ("Loading", "New orders/min", "benchbox's over it", "CPU a transaction", "benchbox's over it")
    table(f"TPC-C with {WAREHOUSES} warehouses and {CONNECTIONS} connections", "Tool", *columns)
    for tool in tools:
        rate, cost = f"{statistics.median(rates[tool]):,.0f}", f"{statistics.median(costs[tool]):.0f} µs"
        rate_ratio, cost_ratio = (
            "" if tool == "benchbox" else ratio(figures["benchbox"], figures[tool]) for figures in (rates, costs)
        )
        row(tool, f"{statistics.median(load_s[tool]):.1f} s", rate, rate_ratio, cost, cost_ratio)
    table("TPC-C with waits", "Terminals", "New orders/min for each ten", "Transactions", "Peak memory")
    for terminals in (2000, 100000):
        work = bench.ours(f"--set waits=true --users {terminals} --duration {4 * seconds}s")
        per_ten = f"{10 * work.new_orders_per_min / terminals:.2f}"
        row(f"{terminals:,}", per_ten, f"{work.transactions:,}", f"{work.usage.peak_mib:.0f} MiB")
