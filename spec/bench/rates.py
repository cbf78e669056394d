"""Throughput, client CPU and reported latency beside the peers', in many short paired rounds."""

import argparse
import statistics
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import servers
import steady
from clients import PGBENCH_LOADS, TOOLS, WORKLOADS, Clients, Load, measure
from figures import in_rounds, ratio, row, table

WARM_REQUESTS = {False: 100, True: 15}
"""For each connection, by whether the load writes."""


def compare_load(
    clients: Clients, meter: steady.Meter, load: Load, tools: Sequence[str], options: argparse.Namespace
) -> None:
    def rate_and_cost(tool: str) -> tuple[float, float]:
        if load.writes():
            servers.psql("TRUNCATE history", "VACUUM tellers, branches")
        command = clients.pin(clients.command(tool, replace(load, seconds=60)))
        return steady.watch(meter, command, max(load.connections, 8) * WARM_REQUESTS[load.writes()], options.seconds)

    if load.writes():
        servers.psql("VACUUM accounts")
    taken = in_rounds(tools, options.rounds or 30, rate_and_cost)
    rates, costs = ({tool: [pair[index] for pair in taken[tool]] for tool in tools} for index in (0, 1))
    row(
        load.name(),
        load.connections,
        f"{statistics.median(rates[tools[0]]):,.0f}",
        *(ratio(figures[tools[0]], figures[peer]) for figures in (rates, costs) for peer in tools[1:]),
    )


def compare_loads(
    title: str, clients: Clients, loads: Sequence[Load], tools: Sequence[str], options: argparse.Namespace
) -> None:
    columns = (f"{figure} / {peer}" for figure in ("Rate", "CPU") for peer in tools[1:])
    table(f"{title} (--pin {options.pin})", "Work", "Connections", "Requests/s", *columns)
    with steady.meter(clients.mariadb_socket) as meter, servers.pinned(clients, options.pin) as pinned:
        for load in loads:
            compare_load(pinned, meter, load, tools, options)


def throughput(clients: Clients, options: argparse.Namespace) -> None:
    loads = [Load(work, connections) for work in ("select1", "point", "tpcb") for connections in (1, 8, 64)]
    compare_loads("Throughput, and client CPU for each request", clients, loads, TOOLS, options)


def pipeline(clients: Clients, options: argparse.Namespace) -> None:
    loads = [Load("pipeline", connections) for connections in (1, 8)]
    compare_loads("tpcb in a pipeline", clients, loads, ("benchbox", "pgbench"), options)


def pgbench(clients: Clients, options: argparse.Namespace) -> None:
    loads = [replace(load, connections=connections) for load in PGBENCH_LOADS for connections in (1, 8)]
    compare_loads("pgbench's scripts", clients, loads, ("benchbox pgbench", "pgbench"), options)


def monitor(clients: Clients, options: argparse.Namespace) -> None:
    compare_loads("What --monitor costs", clients, [Load("point", 8)], ("benchbox", "benchbox unmonitored"), options)


def mariadb(clients: Clients, options: argparse.Namespace) -> None:
    with servers.mariadb(clients.benchbox) as (pid, socket):
        loads = [Load("point", connections) for connections in (1, 8, 64)]
        own = replace(clients, server_pid=pid, mariadb_socket=socket)
        compare_loads("Point reads on MariaDB", own, loads, ("benchbox", "sysbench"), options)


def latency(clients: Clients, options: argparse.Namespace) -> None:
    load = Load("select1", 1, requests=2000)
    serial = [clients.benchbox, str(WORKLOADS / "select1.lua"), "-p", "postgres", "-o", str(clients.bundle)]

    def medians_ms(pinned: Clients, way: str) -> tuple[float, float]:
        """Of the statements, and of the probe that follows them."""
        if way == "bare":
            median, probe = measure(pinned.pin(clients.command("bare libpq loop", load))).output.split()
            return float(median) / 1e6, float(probe) / 1e6
        command = clients.command("benchbox", load) if way == "load" else [*serial, "--iterations", str(load.requests)]
        measure(pinned.pin(command))
        bundle = clients.last_bundle()
        probe = bundle["environment"]["client_link"]["statement_overhead_ms"]["median"]
        return statistics.median(each["ms"] for each in bundle["queries"]), probe

    table("The reported time of SELECT 1", "--pin", "Figure", "Median", "Over the bare loop's")
    figures = (
        ("a load test's median", "load", 0),
        ("a serial run's median", "serial", 0),
        ("its probe's", "serial", 1),
    )
    for placement in ("together", "free"):
        with servers.pinned(clients, placement) as pinned:
            taken = in_rounds(("bare", "load", "serial"), options.rounds or 90, partial(medians_ms, pinned))
        for name, way, index in figures:
            ours, bare = ([pair[index] for pair in taken[each]] for each in (way, "bare"))
            row(placement, name, f"{statistics.median(ours) * 1000:.1f} µs", ratio(ours, bare))
