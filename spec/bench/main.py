"""The measurements of docs/performance.md. Started by scripts/bench."""

import argparse
import os
import tempfile
from pathlib import Path

import servers
from clients import Clients
from counts import instructions, pgbench_instructions, upkeep
from data import duckdb_tpch, generate, loading
from figures import LEAST_ROUNDS
from footprint import logs, memory, traffic
from rates import latency, mariadb, monitor, pgbench, pipeline, throughput
from tpcc import tpcc

SECTIONS = {
    section.__name__.replace("_", "-"): section
    for section in (
        *(throughput, pipeline, monitor, latency, pgbench, mariadb, tpcc),
        *(memory, traffic, logs, generate, duckdb_tpch, loading, upkeep, pgbench_instructions, instructions),
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench")
    parser.add_argument("--build", required=True, help=argparse.SUPPRESS)
    parser.add_argument("--tpchgen", required=True, help=argparse.SUPPRESS)
    parser.add_argument("--rounds", type=int, help="in place of each section's own number")
    parser.add_argument("--seconds", type=float, default=0.2, help="the length of each window of throughput")
    parser.add_argument("--pin", choices=servers.PLACEMENTS, default="together", help="where client and server run")
    parser.add_argument("--dbgen", type=Path, help="the TPC's program, with dists.dss beside it")
    parser.add_argument("--duckdb-tpch", type=Path, help="the file of DuckDB's tpch extension")
    parser.add_argument("--go-tpc", type=Path, help="that program")
    parser.add_argument("--sysbench-tpcc", type=Path, help="the folder of those scripts")
    parser.add_argument("--scratch", help="where generated data goes")
    parser.add_argument("sections", nargs="*", metavar="|".join(SECTIONS))
    options = parser.parse_args()
    if not set(options.sections) <= set(SECTIONS):
        parser.error(f"the sections are {', '.join(SECTIONS)}")
    if options.rounds is not None and options.rounds < LEAST_ROUNDS:
        print(f"warning: with fewer than {LEAST_ROUNDS} rounds, the brackets hold the range and no 95% interval")
    print(f"Ratios are the median of paired rounds, with its 95% interval. Load average: {os.getloadavg()[0]:.1f}")
    benchbox = f"{options.build}/benchbox"
    with servers.postgres(benchbox) as server_pid:
        clients = Clients(benchbox, Path(tempfile.mkdtemp()) / "bundle.json", server_pid)
        for name in options.sections or SECTIONS:
            SECTIONS[name](clients, options)


if __name__ == "__main__":
    main()
