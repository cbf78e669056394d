"""Client instructions for each request. Unlike times, these repeat on a busy machine, so CI holds us to them."""

import argparse
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from clients import PGBENCH_LOADS, Clients, Load, measure, number_in
from figures import row, table

REQUESTS = {"select1": (5000, 25000), "point": (5000, 25000), "tpcb": (1000, 4000)}
"""Of a short and a long run. Their difference leaves out starting and ending."""

LIMITS = {
    "select1": {"pgbench": 1.08, "sysbench": 1.05},
    "point": {"pgbench": 1.17, "sysbench": 1.17},
    "tpcb": {"pgbench": 1.3, "sysbench": 1.03},
}
"""The most that benchbox may take, as a multiple of each peer's count: today's ratio, and room for the counts to move.
Ours follows the heap's layout, and pgbench's how often it has to wait."""


def count(command: list[str], *options: str) -> float:
    traced = ["valgrind", "--tool=callgrind", "--trace-children=yes", "--callgrind-out-file=/dev/null", *options]
    return number_in(r"(?s).*Collected : (\d+)", measure([*traced, *command]).output)


def count_each(clients: Clients, tools: Sequence[str], load: Load) -> dict[str, float]:
    few, many = REQUESTS[load.workload]

    def per_request(tool: str) -> float:
        own = replace(clients, bundle=clients.bundle.with_stem(tool))
        # The rest of benchbox works by the second, so its count would follow the machine's speed.
        options = ["--toggle-collect=bb_request_loop"] if tool.startswith("benchbox") else []
        short, long = (count(own.command(tool, replace(load, requests=each)), *options) for each in (few, many))
        if long <= short:
            raise SystemExit(f"callgrind did not see the requests of {tool}")
        return (long - short) / (many - few)

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return dict(zip(tools, pool.map(per_request, tools), strict=True))


def upkeep(clients: Clients, _: argparse.Namespace) -> None:
    """What `instructions` leaves out: the time series, saving as it goes, and the monitor."""
    few, many = 5, 25
    short, long = (
        count([*clients.command("benchbox", Load("select1", 1, each)), "--rate", "10"]) for each in (few, many)
    )
    table("Instructions for each second of a test, with ten requests in it", "benchbox")
    row(f"{(long - short) / (many - few):,.0f}")


def instructions(clients: Clients, _: argparse.Namespace) -> None:
    """Ends with a failure if a limit is passed."""
    tools, losses = ("benchbox", "pgbench", "sysbench", "bare libpq loop"), []
    table("Client instructions for each request", "Work", *tools)
    for workload, limits in LIMITS.items():
        counts = count_each(clients, tools, Load(workload, 1))
        row(workload, *(f"{value:,.0f}" for value in counts.values()))
        for peer, limit in limits.items():
            found = counts["benchbox"] / counts[peer]
            if found > limit:
                losses.append(f"{workload} takes {found:.3f} times {peer}'s instructions, and may take {limit}")
    if losses:
        raise SystemExit("\n".join(losses))


def pgbench_instructions(clients: Clients, _: argparse.Namespace) -> None:
    tools = ("benchbox pgbench", "pgbench")
    table("pgbench's scripts: client instructions for each transaction", "Work", *tools)
    for load in PGBENCH_LOADS:
        row(load.name(), *(f"{value:,.0f}" for value in count_each(clients, tools, load).values()))
